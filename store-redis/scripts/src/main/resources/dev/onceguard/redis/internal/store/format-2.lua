-- Format 2: a string. Its head has a fixed size and its result comes last, so renewals and steps touch no earlier step.
local String = {}

local function packHead(r)
  return struct.pack(HEAD, FORMAT, r.state, r.token, r.attempt, r.startedAt, r.leaseEndsAt, r.expiresAt,
    r.scopeSize, r.keySize, r.resultSize, r.fingerprint)
end

-- Returns nil unless the bytes begin with a sound head.
local function unpackHead(bytes)
  if #bytes < HEAD_SIZE then
    return nil
  end
  local format, state, token, attempt, startedAt, leaseEndsAt, expiresAt, scopeSize, keySize, resultSize, fingerprint =
    struct.unpack(HEAD, bytes)
  local sound = format == FORMAT and attempt >= 1
    and (state == COMPLETED and resultSize >= 0 or (state == IN_PROGRESS or state == FAILED) and resultSize >= NO_RESULT)
    and startedAt >= 1 and leaseEndsAt >= 1 and expiresAt >= leaseEndsAt and expiresAt < 2 ^ 53
  return sound and {
    state = state, token = token, attempt = attempt, startedAt = startedAt, leaseEndsAt = leaseEndsAt,
    expiresAt = expiresAt, scopeSize = scopeSize, keySize = keySize, resultSize = resultSize, fingerprint = fingerprint,
  } or nil
end

local function bytesOf(record, offset, count)
  if offset + count <= #record.start then
    return string.sub(record.start, offset + 1, offset + count)
  end
  return count == 0 and '' or redis.call('GETRANGE', KEY, digits(offset), digits(offset + count - 1))
end

-- Takes what the first read gave, and returns the record without its result.
function String.read(start)
  local record = unpackHead(start) or damaged()
  record.form, record.start = String, start
  record.resultAt = HEAD_SIZE + record.scopeSize + record.keySize
  local size = record.resultAt + math.max(record.resultSize, 0)
  local endsThere = #start <= tonumber(FIRST_READ_ENDS) and #start == size or #bytesOf(record, size - 1, 2) == 1
  if not endsThere then
    damaged()
  end
  record.scope = bytesOf(record, HEAD_SIZE, record.scopeSize)
  record.key = bytesOf(record, HEAD_SIZE + record.scopeSize, record.keySize)
  return record
end

-- Returns the result, or the steps so far, or false.
function String.result(record)
  return record.resultSize ~= NO_RESULT and bytesOf(record, record.resultAt, record.resultSize)
end

function String.resultSize(record)
  return record.resultSize
end

-- Writes the record, with a new result if there is one.
function String.write(record, result)
  if result then
    record.resultSize = #result
    redis.call('SET', KEY, packHead(record) .. record.scope .. record.key .. result, 'PXAT', digits(record.expiresAt))
  else
    redis.call('SETRANGE', KEY, '0', packHead(record))
    redis.call('PEXPIREAT', KEY, digits(record.expiresAt))
  end
end

-- Writes the record, with the newest steps behind the first bytes of the stored ones. They must not end before those do.
function String.extend(record, kept, newest)
  -- SETRANGE lets no string outgrow proto-max-bulk-len, where a script's SET has no limit.
  if refusalOf('SETRANGE', KEY, digits(record.resultAt + kept), newest) then
    String.write(record, bytesOf(record, record.resultAt, kept) .. newest)
  else
    record.resultSize = kept + #newest
    String.write(record)
  end
end

