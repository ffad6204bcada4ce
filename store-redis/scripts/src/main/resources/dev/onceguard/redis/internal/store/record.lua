-- What the scripts do with a record of either format.
local ERASED = '\2'

-- Makes a write that changes nothing. A replica refuses that, so a demoted primary never answers from its old data.
-- A full server refuses only a script's first write, and never a deletion, so an operation that has run can be recorded.
-- Any other refusal is left for a real write to meet, so that replays go on.
local function beginWriting(isString)
  -- On a string the deletion counts as a write too, but also as an error in the server's statistics.
  if isString and not refusalOf('SET', KEY, '', 'NX') then
    return
  end
  local refusal = refusalOf('HDEL', KEY, '') or ''
  if string.find(refusal, 'READONLY', 1, true) then
    error(refusal, 0)
  elseif not isString and string.find(refusal, 'WRONGTYPE', 1, true) then
    damaged(refusal)
  end
end

-- Begins writing. Returns the first bytes of a string, or else nil, and whether the key exists.
local function open()
  local start = redis.pcall('GETRANGE', KEY, '0', FIRST_READ_ENDS)
  if type(start) == 'string' then
    local exists = start ~= '' or redis.call('EXISTS', KEY) == 1
    beginWriting(exists)
    return exists and start or nil, exists
  end
  if not string.find(start.err, 'WRONGTYPE', 1, true) then
    forbidden('GETRANGE', start.err)
  end
  beginWriting(false)
  return nil, true
end

-- Returns the record without its result, or nil if it is absent or expired, and whether the key exists.
local function read()
  local start, exists = open()
  local record = start and String.read(start) or exists and Hash.read()
  return record and now < record.expiresAt and record or nil, exists
end

local function resultOf(record)
  return record.form.result(record)
end

local function resultSizeOf(record)
  return record.form.resultSize(record)
end

local function hasResult(record, bytes)
  return resultSizeOf(record) == #bytes and resultOf(record) == bytes
end

-- Writes the record, and any new result or steps. Nothing replaces the mark of an erasure.
local function update(record, result)
  record.form.write(record, result and not hasResult(record, ERASED) and result)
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

