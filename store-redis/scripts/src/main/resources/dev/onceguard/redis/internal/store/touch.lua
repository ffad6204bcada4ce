-- Changes nothing, but is sent to the replicas, so that a WAIT after it covers every earlier write of any connection.
beginWriting()
redis.call('HSET', KEY, '', '')
redis.call('HDEL', KEY, '')
return 1
