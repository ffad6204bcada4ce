-- Returns 1 for the first attempt at a new key, 2 if the reply would exceed mostReplyBytes, and else the outcome by name.

-- An operation must not start if its user could not go on to renew and record it.
local function started()
  if mustTryCommands ~= '0' then
    for _, command in ipairs({{'GETRANGE', '0', '0'}, {'SETRANGE', '0', ''}, {'PEXPIREAT', firstExpiry}}) do
      local refusal = refusalOf(command[1], KEY, unpack(command, 2))
      if refusal then
        redis.call('DEL', KEY)
        forbidden(command[1], refusal)
      end
    end
  end
  return 1
end

if created and created.ok then
  return started()
end
local record, exists = read()
if not record then
  if created and not exists then
    -- The server's refusal. Each version has its own words for that of an ACL.
    local isByAcl = string.find(created.err, 'permission', 1, true) or string.find(created.err, "can't run", 1, true)
    return isByAcl and forbidden('SET', created.err) or created
  end
  -- It had expired, and was not dropped yet.
  redis.call('SET', KEY, first, 'PXAT', firstExpiry)
  return started()
end
if record.fingerprint ~= fingerprint then
  return {'MISMATCH'}
end
if isLeased(record) and record.token ~= token then
  return {'IN_PROGRESS', record.leaseEndsAt - now, record.attempt == 1 and now - record.startedAt or 0}
end
if mostReplyBytes and resultSizeOf(record) > tonumber(mostReplyBytes) then
  return 2
end
if record.state == COMPLETED then
  return {'REPLAY', resultOf(record)}
end
if not isHeldBy(record, token) then
  record.state, record.token, record.attempt = IN_PROGRESS, token, record.attempt + 1
end
endLeaseAt(record, now + lease, retention)
update(record)
return {'STARTED', record.attempt, resultOf(record)}
