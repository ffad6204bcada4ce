local record = read()
if isHeldBy(record, token) then
  local kept = hasResult(record, ERASED) and ERASED or result
  record.state = COMPLETED
  endLeaseAt(record, now, retention)
  -- Written whole, which also gives back the room that the server had set aside for more steps.
  record.form.write(record, kept)
  return 1
end
if record and record.state == COMPLETED and record.token == token then
  -- A repeat changes nothing, but has to write: WAIT counts only what its own connection wrote.
  update(record)
  return 1
end
return 0
