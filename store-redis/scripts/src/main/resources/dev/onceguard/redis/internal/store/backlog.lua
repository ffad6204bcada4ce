-- Describes an unfinished record, with nothing in place of any steps, and adds the time.
local record = read()
if not record or record.state == COMPLETED then
  return {}
end
local reply = describe(record, resultSizeOf(record) ~= NO_RESULT and '')
reply[11] = now
return reply
