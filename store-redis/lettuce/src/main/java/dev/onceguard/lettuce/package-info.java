/** Keeps idempotency records in Redis or Valkey, through Lettuce. */
@NullMarked
package dev.onceguard.lettuce;

import org.jspecify.annotations.NullMarked;
