/** What the Redis stores share, whichever client they use. It has no API of its own. */
@SuppressWarnings("module") // The adapters are built later.
module dev.onceguard.redis.scripts {
    requires transitive dev.onceguard;
    requires static org.jspecify;

    exports dev.onceguard.redis.internal.client to
            dev.onceguard.lettuce,
            dev.onceguard.redis,
            dev.onceguard.redis.spring;
    exports dev.onceguard.redis.internal.store to
            dev.onceguard.lettuce,
            dev.onceguard.redis,
            dev.onceguard.redis.spring,
            dev.onceguard.spring;
}
