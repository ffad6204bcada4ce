local record = read()
if not record then
  return {'ABSENT'}
end
if isLeased(record) then
  return {'REFUSED', record.leaseEndsAt - now}
end
redis.call('DEL', KEY)
return {'REMOVED'}
