local record = read()
return record and describe(record, redis.call('HGET', KEY, 'result')) or {}
