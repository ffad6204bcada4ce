local scopePrefix, replacement = unpack(ARGV)

local record = read()
if not record or string.sub(redis.call('HGET', KEY, 'scope'), 1, #scopePrefix) ~= scopePrefix then
  return 0
end
local result = redis.call('HGET', KEY, 'result')
if (not result and record.state ~= IN_PROGRESS) or result == replacement then
  return 0
end
update(record, replacement)
return 1
