local token, lease, retention, steps = unpack(ARGV)

local record = read()
if not isHeldBy(record, token) then
  return 0
end
endLeaseAt(record, now + lease, retention)
update(record, steps)
return 1
