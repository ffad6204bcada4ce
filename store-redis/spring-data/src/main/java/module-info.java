/**
 * Keeps idempotency records in Redis or Valkey, through Spring Data Redis. On the module path, also require
 * {@code dev.onceguard.lettuce} or {@code dev.onceguard.redis}, for the factory's client.
 */
module dev.onceguard.redis.spring {
    requires transitive dev.onceguard;
    requires transitive dev.onceguard.redis.scripts;
    requires transitive spring.context;
    requires transitive spring.data.redis;
    requires spring.aop;
    requires spring.beans;
    requires spring.core;
    requires spring.tx;
    requires static dev.onceguard.lettuce;
    requires static dev.onceguard.redis;
    requires static org.apache.commons.pool2;
    requires static org.jspecify;

    exports dev.onceguard.redis.spring;
}
