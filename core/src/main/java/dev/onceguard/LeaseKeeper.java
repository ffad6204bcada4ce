package dev.onceguard;

import static java.lang.System.Logger.Level.WARNING;

import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.IdempotencyStore.Renewal;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Renews the leases of a guard, and of the guards derived from it, in the background.
 *
 * <p>Most operations end long before their first renewal, so keeping a lease costs one insertion into a set and sets no
 * timer. One watcher thread scans the set when the earliest lease is due, and exits when the set is empty. It never
 * calls a store itself: a store that hangs must not cost the leases of another.
 */
final class LeaseKeeper {

    private static final long LONGEST_NAP = TimeUnit.MILLISECONDS.toNanos(500);

    private final Set<Lease> kept = ConcurrentHashMap.newKeySet();
    private final Backlog backlog = new Backlog(this);
    private final AtomicBoolean watching = new AtomicBoolean();
    private volatile @Nullable Thread watcher;
    private volatile long wakeAt;

    Backlog backlog() {
        return backlog;
    }

    void keep(Lease lease) {
        kept.add(lease);
        wakeBy(lease.upkeep().dueAt());
    }

    boolean isKeeping() {
        return !kept.isEmpty();
    }

    void release(Lease lease) {
        kept.remove(lease);
    }

    /** Releases a lease, unless it has just joined the backlog, which has to settle it. Returns whether it did. */
    boolean stopRenewing(Lease lease) {
        release(lease);
        return !keepWhileInBacklog(lease);
    }

    /** Looks again after keeping, because a lease that was settled in between would never be released. */
    boolean keepWhileInBacklog(Lease lease) {
        if (!backlog.holds(lease)) {
            return false;
        }
        keep(lease);
        if (!backlog.holds(lease)) {
            release(lease);
        }
        return true;
    }

    private void wakeBy(long dueAt) {
        if (!watching.get() && watching.compareAndSet(false, true)) {
            if (!Background.tryExecute(this::watch)) {
                watching.set(false);
            }
        } else if (dueAt - wakeAt < 0) {
            LockSupport.unpark(watcher);
        }
    }

    private void watch() {
        watcher = Thread.currentThread();
        do {
            // Published before the scan, so that a lease that the scan misses unparks this thread.
            wakeAt = System.nanoTime() + LONGEST_NAP;
            wakeAt = dispatchDue(wakeAt);
            Thread.interrupted(); // An interrupted thread would never park.
            LockSupport.parkNanos(wakeAt - System.nanoTime());
        } while (!kept.isEmpty() || !stopWatching());
    }

    /** A lease that arrives just before the flag is cleared starts no watcher, so this one has to look again. */
    private boolean stopWatching() {
        watching.set(false);
        return kept.isEmpty() || !watching.compareAndSet(false, true);
    }

    /** Hands out the work that is due, and returns when more will be, at the latest {@code latest}. */
    private long dispatchDue(long latest) {
        var toRenew = new IdentityHashMap<IdempotencyStore, List<Lease>>();
        var toRecord = new IdentityHashMap<IdempotencyStore, List<Lease>>();
        long now = System.nanoTime();
        long next = latest;
        for (Lease lease : kept) {
            Upkeep upkeep = lease.upkeep();
            if (upkeep.noticeLapse(now)) {
                Log.write(
                        WARNING,
                        "The lease of " + lease
                                + " has run out for want of a renewal. If operations can hold every connection, give the store a pool of its own.");
            }
            if (upkeep.isBusy()) {
                continue;
            }
            if (upkeep.isDue(now)) {
                (backlog.holds(lease) ? toRecord : toRenew)
                        .computeIfAbsent(lease.store(), unused -> new ArrayList<>())
                        .add(lease);
            } else if (upkeep.dueAt() - next < 0) {
                next = upkeep.dueAt();
            }
        }
        toRenew.values().forEach(leases -> dispatch(leases, this::renew));
        toRecord.values().forEach(leases -> dispatch(leases, backlog::retry));
        return next;
    }

    private void dispatch(List<Lease> leases, Consumer<List<Lease>> work) {
        leases.forEach(lease -> lease.upkeep().setBusy(true));
        Runnable finish = () -> leases.forEach(lease -> {
            lease.upkeep().setBusy(false);
            wakeBy(lease.upkeep().dueAt());
        });
        boolean started = Background.tryExecute(() -> {
            try {
                work.accept(leases);
            } finally {
                finish.run();
            }
        });
        if (!started) {
            leases.forEach(lease -> lease.upkeep().retrySoon());
            finish.run();
        }
    }

    private void renew(List<Lease> due) {
        long sentAt = System.nanoTime();
        List<Lease> leases =
                due.stream().filter(lease -> !giveUp(lease, sentAt)).toList();
        if (leases.isEmpty()) {
            return;
        }
        try {
            List<Renewal> renewals = Lease.renewAll(leases);
            for (int i = 0; i < leases.size(); i++) {
                Lease lease = leases.get(i);
                if (renewals.get(i) == Renewal.RENEWED && !backlog.holds(lease)) {
                    lease.upkeep().renewedAt(sentAt);
                } else {
                    lease.upkeep().retrySoon();
                }
                if (renewals.get(i) == Renewal.LOST) {
                    lease.renewalRefused();
                }
            }
        } catch (Throwable e) {
            leases.forEach(lease -> lease.upkeep().retrySoon());
            Log.write(
                    WARNING, "The store failed to renew " + leases.size() + " lease(s), and will be asked again: " + e);
        }
    }

    private boolean giveUp(Lease lease, long now) {
        if (!lease.upkeep().isOverdue(now)) {
            return false;
        }
        if (stopRenewing(lease)) {
            Log.write(WARNING, "The lease of " + lease + " is no longer renewed, because it has reached maxRunTime");
        }
        return true;
    }
}
