local olderThan = ARGV[1]

local record = read()
if record and record.state ~= COMPLETED and record.startedAt + olderThan <= now then
  return describe(record, false)
end
return {}
