-- Stands before every script. The scripts mirror dev.onceguard.store.Rule for the one record at KEYS[1].
-- Lua makes each function and table anew on every call, at a third of a script's cost. So this and the short paths have none.
-- Instants are epoch milliseconds, which a double holds exactly. A token would not fit one, so it stays 8 bytes.
local KEY = KEYS[1]
local IN_PROGRESS, COMPLETED, FAILED = 'I', 'C', 'F'
local NO_RESULT = -1

-- A record is a string: this head, then the scope, the key, and the result or the steps. The head holds the format, state,
-- token, attempt, startedAt, leaseEndsAt and expiresAt, the sizes of what follows it, and the fingerprint.
local FORMAT, HEAD, HEAD_SIZE = '2', '>c1c1c8I4dddI4I4i4c32', 82

-- One read takes the whole of most records, and no more than this of a large one.
local FIRST_READ_ENDS = '1023'

local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

