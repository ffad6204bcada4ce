/** Stores that keep idempotency records in a cache. */
@NullMarked
package dev.onceguard.cache;

import org.jspecify.annotations.NullMarked;
