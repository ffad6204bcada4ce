/** Keeps idempotency records in Redis or Valkey, through Lettuce. */
@SuppressWarnings("module") // The store on Spring Data is built later.
module dev.onceguard.lettuce {
    requires transitive dev.onceguard;
    requires transitive dev.onceguard.redis.scripts;
    requires transitive lettuce.core;
    // Lettuce needs these, but as an automatic module it cannot say so.
    requires io.netty.handler;
    requires io.netty.resolver.dns;
    requires static org.jspecify;

    exports dev.onceguard.lettuce;
    exports dev.onceguard.lettuce.internal to
            dev.onceguard.redis.spring;
}
