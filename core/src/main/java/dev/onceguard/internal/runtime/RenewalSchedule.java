package dev.onceguard.internal.runtime;

import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** When a lease next needs the store. */
public final class RenewalSchedule {

    /** So five sixths of a lease are always left: enough for an outage of two thirds, and for reconnecting after it. */
    private static final int RENEWALS_PER_LEASE = 6;

    private static final long LONGEST_RETRY = TimeUnit.MILLISECONDS.toNanos(250);

    private final long lease;
    private final long giveUpAt;
    private volatile long dueAt;
    private volatile long slack;
    private volatile long endsAt;
    private volatile boolean lapseNoticed;

    public RenewalSchedule(Duration lease, Duration maxRunTime, long claimedAt) {
        this.lease = lease.toNanos();
        this.giveUpAt = claimedAt + maxRunTime.toNanos();
        renewedAt(claimedAt);
    }

    /** Counts from when the renewal was sent, because the store's lease began no earlier than that. */
    public void renewedAt(long sentAt) {
        endsAt = sentAt + lease;
        lapseNoticed = false;
        sentAt(sentAt);
    }

    /** A call that has no answer within an interval is sent again, since its connection may be silent. */
    void sentAt(long now) {
        schedule(now, interval());
    }

    /** Less eagerly once the lease is over, as it will be for long if the store's pool was closed. */
    void retrySoon(long now) {
        schedule(now, Math.min(interval() / 4, LONGEST_RETRY) * (mayBeOver(now) ? 4 : 1));
    }

    private void schedule(long from, long delay) {
        dueAt = from + delay;
        slack = delay / 4;
    }

    long interval() {
        return lease / RENEWALS_PER_LEASE;
    }

    /** Work that is nearly due goes along with work that is, so that many leases share few round trips. */
    boolean isDue(long now) {
        return dueAt - slack - now <= 0;
    }

    public boolean mayBeOver(long now) {
        return endsAt - now <= 0;
    }

    /** True once, when the lease has gone unrenewed for its whole length. */
    boolean noticeLapse(long now) {
        if (lapseNoticed || !mayBeOver(now)) {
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

    public long endsAt() {
        return endsAt;
    }
}
