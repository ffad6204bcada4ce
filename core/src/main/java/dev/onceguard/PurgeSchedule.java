package dev.onceguard;

import static java.lang.System.Logger.Level.WARNING;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;

/** A purge that repeats on a daemon thread until it is closed. See {@link IdempotencyGuard#purgeEvery}. */
public final class PurgeSchedule implements AutoCloseable {

    private final CountDownLatch closed = new CountDownLatch(1);

    private PurgeSchedule() {}

    static PurgeSchedule start(Housekeeping records, Duration interval) {
        PurgeSchedule schedule = new PurgeSchedule();
        Background.EXECUTOR.execute(() -> schedule.repeat(records, interval.toNanos()));
        return schedule;
    }

    private void repeat(Housekeeping records, long interval) {
        try {
            // The random first wait keeps nodes that start together from purging together.
            for (long wait = ThreadLocalRandom.current().nextLong(interval);
                    !closed.await(wait, TimeUnit.NANOSECONDS);
                    wait = interval) {
                try {
                    records.purgeExpired(() -> closed.getCount() == 0);
                } catch (StoreUnavailableException e) {
                    Log.write(WARNING, "The scheduled purge failed, and will be tried again", e);
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Stops the purge, after the batch that it may be deleting. */
    @Override
    public void close() {
        closed.countDown();
    }
}
