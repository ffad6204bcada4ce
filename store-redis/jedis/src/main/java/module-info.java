/** Keeps idempotency records in Redis or Valkey, through Jedis. */
module dev.onceguard.redis {
    requires transitive dev.onceguard;
    requires transitive dev.onceguard.redis.scripts;
    requires transitive redis.clients.jedis;
    requires org.apache.commons.pool2;
    requires static org.jspecify;

    exports dev.onceguard.redis;
}
