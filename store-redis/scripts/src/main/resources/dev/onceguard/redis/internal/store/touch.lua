-- Changes nothing, but is sent to the replicas, so that a WAIT after it covers every earlier write of any connection.
local start = open()
if start then
  redis.call('SETRANGE', KEY, '0', string.sub(start, 1, 1))
else
  redis.call('HSET', KEY, '', '')
  redis.call('HDEL', KEY, '')
end
return 1
