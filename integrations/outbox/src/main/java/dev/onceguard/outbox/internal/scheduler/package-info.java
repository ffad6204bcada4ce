/** Fits db-scheduler to the outbox's table, the database's clock and the moments of commits. No other package knows db-scheduler. */
@NullMarked
package dev.onceguard.outbox.internal.scheduler;

import org.jspecify.annotations.NullMarked;
