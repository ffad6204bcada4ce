/** Keeps idempotency records in Redis or Valkey, through Jedis. */
@SuppressWarnings("module") // The store on Spring Data is built later.
module dev.onceguard.redis {
    requires transitive dev.onceguard;
    requires transitive dev.onceguard.redis.scripts;
    requires transitive redis.clients.jedis;
    requires org.apache.commons.pool2;
    // Jedis needs it, and as an automatic module cannot say so.
    requires org.slf4j;
    requires static org.jspecify;

    exports dev.onceguard.redis;
    exports dev.onceguard.redis.internal.jedis to
            dev.onceguard.redis.spring;
}
