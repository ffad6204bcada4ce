package dev.onceguard.redis.internal.client;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.time.Duration;

/** When one call, or one chunk of a batch, stops waiting for a connection and is not sent again. Not thread-safe. */
public final class Deadline {

    /** Leaves time to send the call again. */
    public static final Duration LONGEST_SILENCE = Duration.ofSeconds(4);

    private static final long SPAN_SECONDS = 5;
    private static final long LONGEST_SECONDS = 30;

    private final Priority priority;
    private final long startedAt = System.nanoTime();
    private long allowed = SECONDS.toNanos(SPAN_SECONDS);

    public Deadline(Priority priority) {
        this.priority = priority;
    }

    public Priority priority() {
        return priority;
    }

    public long nanosLeft() {
        return allowed - (System.nanoTime() - startedAt);
    }

    public boolean isOver() {
        return nanosLeft() <= 0;
    }

    /** A long queue is no outage while those ahead get answers. */
    void restartAt(long answeredAt) {
        long wanted = answeredAt - startedAt + SECONDS.toNanos(SPAN_SECONDS);
        allowed = Math.max(allowed, Math.min(wanted, SECONDS.toNanos(LONGEST_SECONDS)));
    }

    /** The message for a call that gives up. */
    public String missed(String awaited) {
        return "Gave up after " + (System.nanoTime() - startedAt) / 1_000_000 + " ms of waiting for " + awaited
                + ". Redis does not answer, or the client's pool is too small for its load.";
    }

    /** The queue in which a call waits for a connection. */
    public enum Priority {
        /** Claims and operators, who are refused if the pool has nothing to lend. */
        CALLERS,
        /** Results, steps and failures, of which a burst brings thousands. */
        OWNERS,
        RENEWALS
    }
}
