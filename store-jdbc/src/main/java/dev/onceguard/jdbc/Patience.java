package dev.onceguard.jdbc;

import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/** Says when a round trip has stalled: after eight times the recent average, so that a far database is not taken for one. */
final class Patience {

    private static final long LEAST = TimeUnit.MILLISECONDS.toNanos(100);
    private static final long MOST = TimeUnit.SECONDS.toNanos(2);

    private final LongSupplier clock;
    private volatile long average;

    /** The clock counts nanoseconds. */
    Patience(LongSupplier clock) {
        this.clock = clock;
    }

    long now() {
        return clock.getAsLong();
    }

    long nanos() {
        return Math.min(Math.max(8 * average, LEAST), MOST);
    }

    boolean isOverFor(long startedAt) {
        return now() - startedAt >= nanos();
    }

    /** One long wait for a lock counts for little. An update lost to a race does no harm. */
    void learnFrom(long startedAt) {
        long before = average;
        average = before + (Math.min(now() - startedAt, nanos()) - before) / 16;
    }
}
