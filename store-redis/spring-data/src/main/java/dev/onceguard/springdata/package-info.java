/** Keeps idempotency records in Redis or Valkey, through Spring Data Redis. */
@NullMarked
package dev.onceguard.springdata;

import org.jspecify.annotations.NullMarked;
