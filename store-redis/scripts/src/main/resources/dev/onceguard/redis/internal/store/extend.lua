-- Renews, and puts the newest steps behind the first bytes of the stored ones. Returns 2 if some of those are missing.
local token, lease, retention, stored, newest = unpack(ARGV)
stored = tonumber(stored)

local record = read()
if not isHeldBy(record, token) then
  return 0
end
local size, erased = math.max(resultSizeOf(record), 0), hasResult(record, ERASED)
if not erased and size < stored then
  return 2
end
endLeaseAt(record, now + lease, retention)
-- A request that was given up on may arrive after a later one, and must not take that one's step away.
if erased or size > stored + #newest then
  update(record)
else
  record.form.extend(record, stored, newest)
end
return 1
