package dev.onceguard.internal.runtime;

import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Bounds the bytes of large results on their way to a store, where a driver copies each several times over. The heap is the
 * JVM's, and so is the bound.
 */
public final class LargeResults {

    private static final int LARGE = 64 << 10;
    private static final int UNITS =
            (int) Math.max(1, Math.min(Runtime.getRuntime().maxMemory() / 64 / LARGE, Integer.MAX_VALUE));
    private static final Semaphore ROOM = new Semaphore(UNITS, true);

    /** The lease is renewed meanwhile. After it, a result goes ahead anyway. */
    private static final long LONGEST_WAIT_SECONDS = 30;

    private LargeResults() {}

    /** A result that has to wait is encoded again afterwards, so that those who wait hold no copy. */
    @SuppressWarnings("UnusedVariable") // Dropping the first copy is the point.
    public static <T> T send(Supplier<byte[]> encoder, Function<byte[], T> sender) {
        byte[] result = encoder.get();
        int units = Math.min(result.length / LARGE, UNITS);
        if (units == 0) {
            return sender.apply(result);
        }
        boolean admitted = !ROOM.hasQueuedThreads() && ROOM.tryAcquire(units);
        try {
            if (!admitted) {
                result = null;
                admitted = awaitRoom(units);
                result = encoder.get();
            }
            return sender.apply(result);
        } finally {
            if (admitted) {
                ROOM.release(units);
            }
        }
    }

    private static boolean awaitRoom(int units) {
        try {
            return ROOM.tryAcquire(units, LONGEST_WAIT_SECONDS, TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }
}
