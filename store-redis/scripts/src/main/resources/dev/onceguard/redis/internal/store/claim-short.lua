-- The short path of a claim: the key is new.
local token, lease, retention, fingerprint, scope, key, mustTryCommands, mostReplyBytes = unpack(ARGV)

local first, firstExpiry
do
  local leaseEndsAt = now + lease
  local expiresAt = leaseEndsAt + retention
  first = struct.pack(HEAD .. 'c0c0', FORMAT, IN_PROGRESS, token, 1, now, leaseEndsAt, expiresAt, #scope, #key, NO_RESULT,
    fingerprint, scope, key)
  firstExpiry = string.format('%.0f', expiresAt)
end

-- False if the key exists. A refusal must not end the script, since a full server still replays.
local created = redis.pcall('SET', KEY, first, 'NX', 'PXAT', firstExpiry)
if created and created.ok and mustTryCommands == '0' then
  return 1
end

