package dev.onceguard.internal.concurrent;

import java.time.Duration;
import java.util.function.LongSupplier;

/** Says when a round trip has stalled: after eight times the recent average, so that a far server is not taken for one. */
public final class StallDetector {

    private static final int MOST_OVER_LEAST = 20;

    private final LongSupplier clock;
    private final long least;
    private volatile long average;

    /** The clock counts nanoseconds. */
    public StallDetector(LongSupplier clock, Duration least) {
        this.least = least.toNanos();
        this.clock = clock;
    }

    long now() {
        return clock.getAsLong();
    }

    long nanos() {
        return Math.min(Math.max(8 * average, least), MOST_OVER_LEAST * least);
    }

    /** Below zero once the trip has stalled. */
    long leftFor(long startedAt) {
        return nanos() - (now() - startedAt);
    }

    /** It rises slowly and falls fast, so that waits for locks are soon forgotten. An update lost to a race does no harm. */
    void learnFrom(long startedAt) {
        long before = average;
        long taken = Math.min(now() - startedAt, nanos());
        average = before + (taken - before) / (taken < before ? 2 : 16);
    }
}
