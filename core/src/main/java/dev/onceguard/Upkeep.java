package dev.onceguard;

import java.util.concurrent.TimeUnit;

/** When a lease next needs the keeper. Times are those of {@link System#nanoTime}. */
final class Upkeep {

    private static final long LONGEST_RETRY = TimeUnit.MILLISECONDS.toNanos(250);

    /** A third of the lease, so that it outlives a renewal that fails. */
    private final long interval;

    private final long giveUpAt;
    private volatile long dueAt;
    private volatile long slack;
    private volatile long endsAt;
    private volatile boolean lapseNoticed;
    private volatile boolean busy;

    Upkeep(Settings settings, long claimedAt) {
        interval = settings.lease().toNanos() / 3;
        giveUpAt = claimedAt + settings.maxRunTime().toNanos();
        renewedAt(claimedAt);
    }

    /** Counts from when the renewal was sent, because the store's lease began no earlier than that. */
    void renewedAt(long sentAt) {
        endsAt = sentAt + 3 * interval;
        lapseNoticed = false;
        schedule(sentAt, interval);
    }

    void retrySoon() {
        schedule(System.nanoTime(), Math.min(interval / 4, LONGEST_RETRY));
    }

    private void schedule(long from, long delay) {
        dueAt = from + delay;
        slack = delay / 4;
    }

    /** Work that is nearly due goes along with work that is, so that many leases share few round trips. */
    boolean isDue(long now) {
        return dueAt - slack - now <= 0;
    }

    /** True once, when the lease has gone unrenewed for its whole length. */
    boolean noticeLapse(long now) {
        if (lapseNoticed || endsAt - now > 0) {
            return false;
        }
        lapseNoticed = true;
        return true;
    }

    boolean isOverdue(long now) {
        return giveUpAt - now <= 0;
    }

    long dueAt() {
        return dueAt;
    }

    boolean isBusy() {
        return busy;
    }

    void setBusy(boolean busy) {
        this.busy = busy;
    }
}
