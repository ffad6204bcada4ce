local token, retention, result = unpack(ARGV)

local record = read()
if isHeldBy(record, token) then
  record.state = COMPLETED
  endLeaseAt(record, now, retention)
  update(record, result)
  return 1
end
if record and record.state == COMPLETED and record.token == token then
  -- A repeat changes nothing, but has to write: WAIT counts only what its own connection wrote.
  update(record)
  return 1
end
return 0
