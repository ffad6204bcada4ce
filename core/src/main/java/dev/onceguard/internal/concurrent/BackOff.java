package dev.onceguard.internal.concurrent;

import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;

/** Pauses that grow from the first to the longest, in nanoseconds. */
public record BackOff(Duration first, Duration longest) {

    /** Doubles with each failed try, from 1. The second half is random, so that rivals do not meet again. */
    public long afterTries(int tries) {
        long pause = (long) Math.min(Math.scalb((double) first.toNanos(), tries - 1), (double) longest.toNanos());
        return ThreadLocalRandom.current().nextLong(pause / 2, pause + 1);
    }

    /** For a poll, whose answer then comes at most a quarter late. */
    public long afterWaiting(long nanos) {
        return Math.min(Math.max(nanos / 4, first.toNanos()), longest.toNanos());
    }
}
