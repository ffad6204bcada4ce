/** Measures the outbox beside the db-scheduler that it is built on. */
@NullMarked
package dev.onceguard.benchmarks.outbox;

import org.jspecify.annotations.NullMarked;
