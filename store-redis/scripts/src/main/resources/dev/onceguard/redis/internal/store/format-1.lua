-- Format 1, which earlier releases write: a hash. A record stays one for life, since its owner may be such a release.
-- Its functions do what those of format-2.lua do.
local Hash = {}
local STATE_NAMES = {[IN_PROGRESS] = 'IN_PROGRESS', [COMPLETED] = 'COMPLETED', [FAILED] = 'FAILED'}

function Hash.read()
  local field = redis.call('HMGET', KEY,
    'format', 'state', 'fingerprint', 'token', 'attempt', 'startedAt', 'leaseEndsAt', 'expiresAt', 'scope', 'key')
  local record = {
    form = Hash, state = string.sub(field[2] or '', 1, 1), fingerprint = field[3], token = field[4],
    attempt = tonumber(field[5]), startedAt = tonumber(field[6]), leaseEndsAt = tonumber(field[7]),
    expiresAt = tonumber(field[8]), scope = field[9], key = field[10],
  }
  local readable = field[1] == '1' and STATE_NAMES[record.state] == field[2]
    and record.fingerprint and #(record.token or '') == 8 and (record.attempt or 0) >= 1
    and record.startedAt and record.leaseEndsAt and record.expiresAt and record.scope and record.key
  return readable and record or damaged()
end

function Hash.result(record)
  if record.result == nil then
    record.result = redis.call('HGET', KEY, 'result')
  end
  return record.result or record.state == COMPLETED and damaged()
end

function Hash.resultSize(record)
  local result = Hash.result(record)
  return result and #result or NO_RESULT
end

-- A script is never rolled back, so all fields go in one command.
function Hash.write(record, result)
  local fields = {'state', STATE_NAMES[record.state], 'token', record.token, 'attempt', digits(record.attempt),
    'leaseEndsAt', digits(record.leaseEndsAt), 'expiresAt', digits(record.expiresAt), result and 'result', result}
  redis.call('HSET', KEY, unpack(fields, 1, result and 12 or 10))
  redis.call('PEXPIREAT', KEY, digits(record.expiresAt))
end

function Hash.extend(record, kept, newest)
  Hash.write(record, string.sub(Hash.result(record) or '', 1, kept) .. newest)
end

