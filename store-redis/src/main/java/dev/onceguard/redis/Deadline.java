package dev.onceguard.redis;

import static java.util.concurrent.TimeUnit.SECONDS;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.exceptions.JedisException;

/** When one call, or one chunk of a batch, stops waiting for a connection and is not sent again. Not thread-safe. */
final class Deadline {

    private static final long SPAN_SECONDS = 5;
    private static final long LONGEST_SECONDS = 30;

    private final Lane lane;
    private final long startedAt = System.nanoTime();
    private long allowed = SECONDS.toNanos(SPAN_SECONDS);

    Deadline(Lane lane) {
        this.lane = lane;
    }

    Lane lane() {
        return lane;
    }

    long nanosLeft() {
        return allowed - (System.nanoTime() - startedAt);
    }

    boolean isOver() {
        return nanosLeft() <= 0;
    }

    /** A long queue is no outage while those ahead get answers. */
    void restartAt(long answeredAt) {
        long wanted = answeredAt - startedAt + SECONDS.toNanos(SPAN_SECONDS);
        allowed = Math.max(allowed, Math.min(wanted, SECONDS.toNanos(LONGEST_SECONDS)));
    }

    /** Not a connection error, since that would have the call sent again. */
    JedisException missed(String awaited, @Nullable Throwable cause) {
        long millis = (System.nanoTime() - startedAt) / 1_000_000;
        return new JedisException(
                "Gave up after " + millis + " ms of waiting for " + awaited
                        + ". Redis does not answer, or the client's pool is too small for its load.",
                cause);
    }

    static JedisException interrupted(InterruptedException cause) {
        Thread.currentThread().interrupt();
        return new JedisException("Interrupted while waiting for Redis", cause);
    }
}
