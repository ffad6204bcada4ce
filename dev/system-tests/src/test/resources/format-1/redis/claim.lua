local token, lease, retention, fingerprint, scope, key = unpack(ARGV)

local exists = redis.call('EXISTS', KEY) == 1
local record = exists and read()
if not record then
  record = {state = IN_PROGRESS, fingerprint = fingerprint, token = token, attempt = 1, startedAt = now}
  endLeaseAt(record, now + lease, retention)
  write(record, 'scope', scope, 'key', key)
  if exists then
    -- It had expired, and was not dropped yet.
    redis.call('HDEL', KEY, 'result')
  end
  return {'STARTED', 1, false}
end
if record.fingerprint ~= fingerprint then
  return {'MISMATCH'}
end
if record.state == COMPLETED then
  return {'REPLAY', redis.call('HGET', KEY, 'result')}
end
if not isHeldBy(record, token) then
  if isLeased(record) then
    return {'IN_PROGRESS', record.leaseEndsAt - now}
  end
  record.state, record.token, record.attempt = IN_PROGRESS, token, record.attempt + 1
end
endLeaseAt(record, now + lease, retention)
write(record)
return {'STARTED', record.attempt, redis.call('HGET', KEY, 'result')}
