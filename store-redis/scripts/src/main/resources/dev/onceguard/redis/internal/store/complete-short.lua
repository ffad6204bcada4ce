-- The short path of a completion: the owner's record is a sound string without steps, and the server takes the write.
local token, retention, result = unpack(ARGV)

local bytes = redis.pcall('GETRANGE', KEY, '0', FIRST_READ_ENDS)
-- An error, such as that of a hash, is a table of length 0.
if #bytes >= HEAD_SIZE then
  local format, state, owner, attempt, startedAt, _, expiresAt, scopeSize, keySize, resultSize, fingerprint =
    struct.unpack(HEAD, bytes)
  if format == FORMAT and state == IN_PROGRESS and owner == token and attempt >= 1 and now < expiresAt and expiresAt < 2 ^ 53
    and resultSize == NO_RESULT and #bytes == HEAD_SIZE + scopeSize + keySize then
    expiresAt = now + retention
    local completed = struct.pack(HEAD, FORMAT, COMPLETED, token, attempt, startedAt, now, expiresAt, scopeSize, keySize,
      #result, fingerprint) .. string.sub(bytes, HEAD_SIZE + 1) .. result
    if redis.pcall('SET', KEY, completed, 'PXAT', string.format('%.0f', expiresAt)).ok then
      return 1
    end
  end
end

