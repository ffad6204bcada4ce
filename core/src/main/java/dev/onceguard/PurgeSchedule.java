package dev.onceguard;

import static java.lang.System.Logger.Level.WARNING;

import dev.onceguard.internal.Log;
import dev.onceguard.internal.concurrent.Job;
import dev.onceguard.internal.runtime.Scheduler;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;

/** A purge that repeats on a daemon thread until it is closed. See {@link IdempotencyGuard#purgeEvery}. */
public final class PurgeSchedule implements AutoCloseable {

    private volatile boolean closed;

    private PurgeSchedule() {}

    static PurgeSchedule start(Housekeeping records, Duration interval) {
        PurgeSchedule schedule = new PurgeSchedule();
        Scheduler scheduler = records.runtime().scheduler();
        // The random first wait keeps nodes that start together from purging together.
        long first = scheduler.now() + ThreadLocalRandom.current().nextLong(interval.toNanos());
        scheduler
                .alarmFor(new Job() {
                    private long dueAt = first;

                    @Override
                    public long run() {
                        if (!schedule.closed && scheduler.now() - dueAt >= 0) {
                            try {
                                records.purgeExpired(() -> schedule.closed);
                            } catch (StoreUnavailableException e) {
                                Log.write(WARNING, "The scheduled purge failed, and will be tried again", e);
                            } finally {
                                dueAt = scheduler.now() + interval.toNanos();
                            }
                        }
                        return dueAt;
                    }

                    @Override
                    public boolean isIdle() {
                        return schedule.closed;
                    }
                })
                .ringBy(first);
        return schedule;
    }

    /** Stops the purge, after the batch that it may be deleting. */
    @Override
    public void close() {
        closed = true;
    }
}
