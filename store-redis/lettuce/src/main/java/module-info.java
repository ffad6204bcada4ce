/** Keeps idempotency records in Redis or Valkey, through Lettuce. */
@SuppressWarnings("module") // The store on Spring Data is built later.
module dev.onceguard.lettuce {
    requires transitive dev.onceguard;
    requires transitive dev.onceguard.redis.scripts;
    requires transitive lettuce.core;
    requires static org.jspecify;

    exports dev.onceguard.lettuce;
    exports dev.onceguard.lettuce.internal to
            dev.onceguard.redis.spring;
}
