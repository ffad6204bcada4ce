-- Stands before every script. The scripts mirror dev.onceguard.store.Rule for the one record at KEYS[1].
-- Instants are epoch milliseconds, which a double holds exactly. A token would not fit one, so it stays 8 bytes.
local KEY = KEYS[1]
local FORMAT = '1'
local IN_PROGRESS, COMPLETED, FAILED = 'IN_PROGRESS', 'COMPLETED', 'FAILED'
local ERASED = '\2'

local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- Left to itself, Lua writes a large number with an exponent.
local function digits(number)
  return string.format('%.0f', number)
end

-- Errors are raised as strings: Redis 6.2 loses the text of a table.
local function damaged(detail)
  error(KEY .. ' is not a record of format ' .. FORMAT .. ': ' .. (detail or 'it is damaged, or from a later Onceguard'), 0)
end

-- Deletes a field that no record has. A replica refuses that, so a demoted primary never answers from its old data.
-- A full server refuses only a script's first write, and never a deletion, so an operation that has run can be recorded.
-- Any other refusal is left for a real write to meet, so that replays go on.
local function beginWriting()
  local reply = redis.pcall('HDEL', KEY, '')
  local refusal = type(reply) == 'table' and reply.err or ''
  if string.find(refusal, 'READONLY', 1, true) then
    error(refusal, 0)
  elseif string.find(refusal, 'WRONGTYPE', 1, true) then
    damaged(refusal)
  end
end

-- Returns the record without its result, or nil if it is absent or expired.
local function read()
  beginWriting()
  local field = redis.call('HMGET', KEY,
    'format', 'state', 'fingerprint', 'token', 'attempt', 'startedAt', 'leaseEndsAt', 'expiresAt', 'scope', 'key')
  if not field[1] and redis.call('EXISTS', KEY) == 0 then
    return nil
  end
  local record = {
    state = field[2], fingerprint = field[3], token = field[4], attempt = tonumber(field[5]),
    startedAt = tonumber(field[6]), leaseEndsAt = tonumber(field[7]), expiresAt = tonumber(field[8]),
    scope = field[9], key = field[10],
  }
  local readable = field[1] == FORMAT
    and (record.state == IN_PROGRESS or record.state == COMPLETED or record.state == FAILED)
    and record.fingerprint and #(record.token or '') == 8 and (record.attempt or 0) >= 1
    and record.startedAt and record.leaseEndsAt and record.expiresAt and record.scope and record.key
  if not readable then
    damaged()
  end
  return now < record.expiresAt and record or nil
end

-- Returns the result, or the steps so far, or false.
local function resultOf(record)
  local result = redis.call('HGET', KEY, 'result')
  if not result and record.state == COMPLETED then
    damaged()
  end
  return result
end

-- Writes the record, and any further names and values. A script is never rolled back, so all fields go in one command.
local function write(record, ...)
  if redis.acl_check_cmd and not redis.acl_check_cmd('PEXPIREAT', KEY, '0') then
    error('This user may not run PEXPIREAT, so its records would never expire', 0)
  end
  redis.call('HSET', KEY, 'format', FORMAT, 'state', record.state, 'fingerprint', record.fingerprint,
    'token', record.token, 'attempt', digits(record.attempt), 'startedAt', digits(record.startedAt),
    'leaseEndsAt', digits(record.leaseEndsAt), 'expiresAt', digits(record.expiresAt), ...)
  redis.call('PEXPIREAT', KEY, digits(record.expiresAt))
end

-- Writes what an owner can change. Nothing replaces the mark of an erasure.
local function update(record, result)
  local leaseEndsAt, expiresAt = digits(record.leaseEndsAt), digits(record.expiresAt)
  if result and redis.call('HGET', KEY, 'result') ~= ERASED then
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
  return {record.scope, record.key, record.fingerprint, record.state, record.token, record.attempt,
    record.startedAt, record.leaseEndsAt, record.expiresAt, result}
end

