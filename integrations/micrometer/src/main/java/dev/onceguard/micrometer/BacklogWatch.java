package dev.onceguard.micrometer;

import static java.lang.System.Logger.Level.DEBUG;
import static java.lang.System.Logger.Level.INFO;
import static java.lang.System.Logger.Level.WARNING;

import dev.onceguard.store.IdempotencyStore.Backlog;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Keeps the latest backlog at hand, on a thread that lives only while somebody asks for it. */
final class BacklogWatch {

    static final Duration STALE_AFTER = Duration.ofMinutes(3);

    private static final System.Logger LOG = System.getLogger("dev.onceguard.micrometer");
    private static final Duration LONGEST_PAUSE = Duration.ofMinutes(1);
    private static final Duration IDLE_AFTER = Duration.ofMinutes(15);

    /** A round over many tenants is followed by a longer pause. */
    private static final int PAUSE_PER_WORK = 20;

    private record Reading(Backlog backlog, long at) {}

    private final Supplier<Backlog> source;
    private final Runnable ifUnsupported;
    private final Duration shortestPause;
    private final LongSupplier nanos;
    private final AtomicBoolean running = new AtomicBoolean();
    private final CountDownLatch closed = new CountDownLatch(1);
    private volatile long askedAt;
    private volatile @Nullable Reading reading;

    BacklogWatch(Supplier<Backlog> source, Runnable ifUnsupported, Duration shortestPause, LongSupplier nanos) {
        this.source = source;
        this.ifUnsupported = ifUnsupported;
        this.shortestPause = shortestPause;
        this.nanos = nanos;
    }

    /** Null before the first reading, after one that failed, and while the next is overdue. */
    @Nullable
    Backlog latest() {
        if (isClosed()) {
            return null;
        }
        long now = nanos.getAsLong();
        askedAt = now;
        Reading known = reading;
        if (running.compareAndSet(false, true)) {
            // It must not inherit the tenant of the thread that scrapes.
            Thread thread = new Thread(null, this::run, "onceguard-gauges", 0, false);
            thread.setDaemon(true);
            thread.start();
        }
        return known != null && now - known.at() < STALE_AFTER.toNanos() ? known.backlog() : null;
    }

    /** It interrupts nothing, since that would close an embedded database's file. */
    void close() {
        closed.countDown();
    }

    private boolean isClosed() {
        return closed.getCount() == 0;
    }

    private void run() {
        try {
            boolean failing = false;
            long pause;
            do {
                long began = nanos.getAsLong();
                failing = !read(failing);
                pause = Math.min(PAUSE_PER_WORK * (nanos.getAsLong() - began), LONGEST_PAUSE.toNanos());
            } while (!closed.await(Math.max(pause, shortestPause.toNanos()), TimeUnit.NANOSECONDS)
                    && nanos.getAsLong() - askedAt < IDLE_AFTER.toNanos());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            running.set(false);
        }
    }

    private boolean read(boolean failing) {
        try {
            reading = new Reading(source.get(), nanos.getAsLong());
            return true;
        } catch (UnsupportedOperationException e) {
            LOG.log(INFO, "There are no gauges of unfinished work: " + e.getMessage());
            close();
            ifUnsupported.run();
        } catch (RuntimeException e) {
            reading = null;
            LOG.log(
                    failing || isClosed() ? DEBUG : WARNING,
                    "The gauges of unfinished work are NaN until the store can be read",
                    e);
        }
        return false;
    }
}
