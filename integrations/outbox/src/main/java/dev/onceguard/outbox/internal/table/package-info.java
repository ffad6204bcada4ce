/** The outbox's table: where it is, its format, and each statement that is not db-scheduler's. */
@NullMarked
package dev.onceguard.outbox.internal.table;

import org.jspecify.annotations.NullMarked;
