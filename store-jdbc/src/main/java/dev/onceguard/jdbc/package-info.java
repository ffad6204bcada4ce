/** The store that keeps idempotency records in one SQL table. */
@NullMarked
package dev.onceguard.jdbc;

import org.jspecify.annotations.NullMarked;
