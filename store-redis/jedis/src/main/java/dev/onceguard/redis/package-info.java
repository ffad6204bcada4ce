/** Keeps idempotency records in Redis or Valkey, on one node or a cluster. */
@NullMarked
package dev.onceguard.redis;

import org.jspecify.annotations.NullMarked;
