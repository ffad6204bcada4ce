package dev.onceguard.outbox.internal.scheduler;

import static java.lang.System.Logger.Level.DEBUG;

import com.github.kagkarlsson.scheduler.Clock;
import dev.onceguard.internal.Log;
import dev.onceguard.outbox.internal.table.OutboxTable;
import java.time.Duration;
import java.time.Instant;

/** The database's time. On their own clocks, a node that is ahead would take all others for dead, and one behind would run late. */
final class DatabaseClock implements Clock {

    private static final long KEPT_NANOS = Duration.ofSeconds(10).toNanos();
    private static final long MOST_ERROR_NANOS = Duration.ofMillis(100).toNanos();

    private final OutboxTable table;
    private volatile OutboxTable.Epoch epoch;
    private long readAt = System.nanoTime();

    DatabaseClock(OutboxTable table) {
        this.table = table;
        this.epoch = table.epoch();
    }

    @Override
    public Instant now() {
        return epoch.start().plusNanos(System.nanoTime());
    }

    /** For one thread. */
    void keepInStep() {
        if (System.nanoTime() - readAt < KEPT_NANOS) {
            return;
        }
        readAt = System.nanoTime();
        try {
            OutboxTable.Epoch read = table.epoch();
            if (read.errorNanos() <= Math.max(MOST_ERROR_NANOS, 2 * epoch.errorNanos())) {
                epoch = read;
            }
        } catch (RuntimeException e) {
            Log.write(DEBUG, "The outbox did not get the database's time", e);
        }
    }
}
