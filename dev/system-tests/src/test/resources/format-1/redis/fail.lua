local token, retention = unpack(ARGV)

local record = read()
if not isHeldBy(record, token) then
  return 0
end
record.state = FAILED
endLeaseAt(record, now, retention)
update(record)
return 1
