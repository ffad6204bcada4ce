-- Left to itself, Lua writes a large number with an exponent.
local function digits(number)
  return string.format('%.0f', number)
end

-- Errors are raised as strings: Redis 6.2 loses the text of a table.
local function damaged(detail)
  error(KEY .. ' is not a record of format 1 or 2: ' .. (detail or 'it is damaged, or from a later Onceguard'), 0)
end

local function forbidden(command, refusal)
  error('Redis refused ' .. command .. ' (' .. refusal .. '). Allow what the store needs:'
    .. ' ACL SETUSER <user> +set +getrange +setrange +pexpireat', 0)
end

-- Runs a command, and returns its error or nil.
local function refusalOf(...)
  local reply = redis.pcall(...)
  return type(reply) == 'table' and reply.err or nil
end

