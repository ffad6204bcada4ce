/** Keeps idempotency records in Redis or Valkey, through Lettuce. */
module dev.onceguard.lettuce {
    requires transitive dev.onceguard;
    requires transitive dev.onceguard.redis.scripts;
    requires static org.jspecify;
}
