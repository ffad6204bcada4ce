/** Keeps idempotency records in Redis or Valkey, through Spring Data Redis. */
module dev.onceguard.springdata {
    requires transitive dev.onceguard;
    requires transitive dev.onceguard.redis.scripts;
    requires static org.jspecify;
}
