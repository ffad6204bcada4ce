local scopePrefix, replacement = unpack(ARGV)

local record = read()
if not record or string.sub(record.scope, 1, #scopePrefix) ~= scopePrefix then
  return 0
end
if (resultSizeOf(record) == NO_RESULT and record.state ~= IN_PROGRESS) or hasResult(record, replacement) then
  return 0
end
update(record, replacement)
return 1
