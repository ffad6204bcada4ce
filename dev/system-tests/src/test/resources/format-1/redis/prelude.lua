-- Stands before every script. The scripts mirror dev.onceguard.store.Rule for the one record at KEYS[1].
-- Instants are epoch milliseconds, which a double holds exactly. A token would not fit one, so it stays 8 bytes.
local KEY = KEYS[1]
local FORMAT = '1'
local IN_PROGRESS, COMPLETED, FAILED = 'IN_PROGRESS', 'COMPLETED', 'FAILED'

local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- Left to itself, Lua writes a large number with an exponent.
local function digits(number)
  return string.format('%.0f', number)
end

-- Returns the record without its bulky fields, or nil if it is absent or expired.
local function read()
  local field = redis.call('HMGET', KEY,
    'format', 'state', 'fingerprint', 'token', 'attempt', 'startedAt', 'leaseEndsAt', 'expiresAt')
  if not field[1] and redis.call('EXISTS', KEY) == 0 then
    return nil
  end
  local record = {
    state = field[2], fingerprint = field[3], token = field[4], attempt = tonumber(field[5]),
    startedAt = tonumber(field[6]), leaseEndsAt = tonumber(field[7]), expiresAt = tonumber(field[8]),
  }
  local readable = field[1] == FORMAT
    and (record.state == IN_PROGRESS or record.state == COMPLETED or record.state == FAILED)
    and record.fingerprint and record.token and record.attempt
    and record.startedAt and record.leaseEndsAt and record.expiresAt
  if not readable then
    error({err = 'ERR ' .. KEY .. ' is not a record of format ' .. FORMAT .. ': it is damaged, or from a later Onceguard'})
  end
  return now < record.expiresAt and record or nil
end

-- Writes the record, and any further names and values. A script is never rolled back, so all fields go in one command.
local function write(record, ...)
  if redis.acl_check_cmd and not redis.acl_check_cmd('PEXPIREAT', KEY, '0') then
    error({err = 'NOPERM This user may not run PEXPIREAT, so its records would never expire'})
  end
  redis.call('HSET', KEY, 'format', FORMAT, 'state', record.state, 'fingerprint', record.fingerprint,
    'token', record.token, 'attempt', digits(record.attempt), 'startedAt', digits(record.startedAt),
    'leaseEndsAt', digits(record.leaseEndsAt), 'expiresAt', digits(record.expiresAt), ...)
  redis.call('PEXPIREAT', KEY, digits(record.expiresAt))
end

-- Writes what an owner can change, even on a full server, because an operation that has run must be recorded. The
-- server refuses only a script's first write, and never a deletion, so this begins by deleting a field that no record has.
local function update(record, result)
  local leaseEndsAt, expiresAt = digits(record.leaseEndsAt), digits(record.expiresAt)
  redis.call('HDEL', KEY, '')
  if result then
    redis.call('HSET', KEY, 'state', record.state, 'leaseEndsAt', leaseEndsAt, 'expiresAt', expiresAt, 'result', result)
  else
    redis.call('HSET', KEY, 'state', record.state, 'leaseEndsAt', leaseEndsAt, 'expiresAt', expiresAt)
  end
  redis.call('PEXPIREAT', KEY, expiresAt)
end

local function isLeased(record)
  return record.state == IN_PROGRESS and now < record.leaseEndsAt
end

local function isHeldBy(record, token)
  return record and record.state == IN_PROGRESS and record.token == token
end

local function endLeaseAt(record, instant, retention)
  record.leaseEndsAt = instant
  record.expiresAt = instant + retention
end

-- The reply that Replies.record reads.
local function describe(record, result)
  local name = redis.call('HMGET', KEY, 'scope', 'key')
  return {name[1], name[2], record.fingerprint, record.state, record.token, record.attempt,
    record.startedAt, record.leaseEndsAt, record.expiresAt, result}
end

