/** Stores that keep idempotency records in a cache. */
module dev.onceguard.cache {
    requires transitive dev.onceguard;
    requires com.github.benmanes.caffeine;
    requires static cache.api;
    requires static org.jspecify;

    exports dev.onceguard.cache;
}
