/** Keeps idempotency records in Redis or Valkey, on the server of a Spring Data Redis connection factory. */
@NullMarked
package dev.onceguard.redis.spring;

import org.jspecify.annotations.NullMarked;
