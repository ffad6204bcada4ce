local record = read()
return record and describe(record, resultOf(record)) or {}
