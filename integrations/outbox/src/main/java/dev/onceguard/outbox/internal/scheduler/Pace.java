package dev.onceguard.outbox.internal.scheduler;

import com.github.kagkarlsson.scheduler.Waiter;
import dev.onceguard.internal.concurrent.BackOff;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/**
 * How long db-scheduler waits between two polls. JDBC tells nobody of a commit, so after this node has added an effect it polls often,
 * until the effect has been picked or a few seconds have passed.
 */
final class Pace extends Waiter {

    private static final Duration IDLE = Duration.ofSeconds(1);
    private static final BackOff EAGER = new BackOff(Duration.ofMillis(10), Duration.ofMillis(60));
    private static final long EAGER_FOR = Duration.ofSeconds(5).toNanos();
    private static final int MOST_AWAITED = 1000;

    private final BooleanSupplier hasQueue;
    private final Set<String> awaited = new HashSet<>();
    private volatile Runnable beforeWaiting = () -> {};
    private long idleNanos = IDLE.toNanos();
    private long lastAdded;
    private boolean committed;
    private boolean wantsBatch;
    private boolean waiting;

    Pace(BooleanSupplier hasQueue) {
        super(IDLE);
        this.hasQueue = hasQueue;
    }

    void beforeWaiting(Runnable task) {
        beforeWaiting = task;
    }

    synchronized void atLeastEvery(Duration pause) {
        idleNanos = Math.max(EAGER.first().toNanos(), Math.min(idleNanos, pause.toNanos()));
    }

    synchronized void added(String id) {
        lastAdded = System.nanoTime();
        if (awaited.size() < MOST_AWAITED) {
            awaited.add(id);
            notifyAll();
        }
    }

    synchronized void picked(String id) {
        awaited.remove(id);
    }

    synchronized void committed() {
        committed = true;
        notifyAll();
    }

    /** db-scheduler calls this when a full batch is nearly done. */
    @Override
    public synchronized void wakeOrSkipNextWait() {
        wantsBatch = true;
        notifyAll();
    }

    @Override
    public synchronized boolean isWaiting() {
        return waiting;
    }

    @Override
    public void doWait() throws InterruptedException {
        beforeWaiting.run();
        long began = System.nanoTime();
        synchronized (this) {
            waiting = true;
            try {
                for (long left; !wantsBatch && (left = nanosLeft(began, System.nanoTime())) > 0; ) {
                    TimeUnit.NANOSECONDS.timedWait(this, left);
                }
            } finally {
                waiting = false;
                wantsBatch = false;
                committed = false;
            }
        }
    }

    synchronized long nanosLeft(long began, long now) {
        if (now - lastAdded > EAGER_FOR) {
            awaited.clear();
        }
        long pause = awaited.isEmpty() ? idleNanos : Math.min(idleNanos, EAGER.afterWaiting(now - lastAdded));
        long left = committed ? 0 : began + pause - now;
        // Each poll queues its rows again, which would have no end while every thread is busy.
        return left <= 0 && hasQueue.getAsBoolean() ? EAGER.first().toNanos() : left;
    }
}
