package dev.onceguard;

import static java.lang.System.Logger.Level.DEBUG;
import static java.lang.System.Logger.Level.ERROR;

import dev.onceguard.IdempotencyEvent.Kind;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.IdempotencyStore.Renewal;
import dev.onceguard.store.RecordId;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/**
 * The results of operations that succeeded while the store was failing, kept until the store takes them.
 *
 * <p>Past its limit in bytes it keeps only the fact that an operation ran: a retry that gets 410 is better than one that
 * runs again.
 */
final class Backlog {

    private static final long MAX_BYTES = 64L << 20;
    private static final int MAX_RUNS = 100_000;

    private final LeaseKeeper keeper;
    private final Map<Lease, byte[]> results = new ConcurrentHashMap<>();

    /** An id may have several: in different stores, or a stale owner beside its successor. The lists never change. */
    private final Map<RecordId, List<Lease>> byId = new ConcurrentHashMap<>();

    private final AtomicLong bytes = new AtomicLong();

    Backlog(LeaseKeeper keeper) {
        this.keeper = keeper;
    }

    void add(Lease lease, byte[] result) {
        if (lease.upkeep().isOverdue(System.nanoTime())) {
            abandon(lease, "it has reached maxRunTime");
            return;
        }
        if (results.size() >= MAX_RUNS) {
            abandon(lease, MAX_RUNS + " others are waiting");
            return;
        }
        byte[] kept = result;
        if (bytes.addAndGet(result.length) > MAX_BYTES) {
            kept = Results.unavailable();
            bytes.addAndGet(kept.length - result.length);
        }
        byId.merge(
                lease.owner().id(),
                List.of(lease),
                (earlier, added) ->
                        Stream.concat(earlier.stream(), added.stream()).toList());
        results.put(lease, kept);
        lease.upkeep().retrySoon();
        keeper.keepWhileInBacklog(lease);
    }

    boolean holds(Lease lease) {
        return results.containsKey(lease);
    }

    /**
     * Called before each claim. After an outage longer than the lease, a retry that got to the store ahead of the
     * keeper would take the key over and run again what this very process knows to be done.
     */
    void recordBefore(IdempotencyStore store, RecordId id) {
        for (Lease lease : byId.getOrDefault(id, List.of())) {
            if (lease.store() == store) {
                recordOrRenew(lease);
            }
        }
    }

    /** Renews all before it records any, and leaves out what the store skips: one locked record must not hold up the rest. */
    void retry(List<Lease> leases) {
        List<Renewal> renewals = tryRenew(leases);
        for (int i = 0; i < leases.size(); i++) {
            Lease lease = leases.get(i);
            try {
                if (renewals.get(i) != Renewal.SKIPPED) {
                    record(lease);
                }
            } catch (Throwable e) {
                Log.write(DEBUG, "The store still fails to record " + lease, e);
            }
            lease.upkeep().retrySoon();
            if (lease.upkeep().isOverdue(System.nanoTime()) && remove(lease)) {
                abandon(lease, "it has reached maxRunTime");
            }
        }
    }

    private static List<Renewal> tryRenew(List<Lease> leases) {
        try {
            return Lease.renewAll(leases);
        } catch (Throwable e) {
            Log.write(DEBUG, "The store still fails to renew", e);
            return Collections.nCopies(leases.size(), Renewal.RENEWED);
        }
    }

    /** Throws only if the store takes neither the result nor a renewal, which leaves the key open to a takeover. */
    private void recordOrRenew(Lease lease) {
        try {
            record(lease);
        } catch (RuntimeException e) {
            Log.write(DEBUG, "The store still fails to record " + lease, e);
            lease.store().renew(lease.owner(), null);
        }
    }

    private void record(Lease lease) {
        byte[] result = results.get(lease);
        if (result == null) {
            return;
        }
        Kind ending = lease.record(lease.store(), result);
        if (!remove(lease)) {
            return;
        }
        if (ending == Kind.LOST) {
            abandon(lease, "its key has passed to another owner");
        } else {
            lease.end(Kind.RECORDED_LATE);
        }
    }

    /** True for one caller only, so that the end is reported once. */
    private boolean remove(Lease lease) {
        byte[] result = results.remove(lease);
        if (result == null) {
            return false;
        }
        byId.computeIfPresent(lease.owner().id(), (id, leases) -> {
            List<Lease> others = leases.stream().filter(other -> other != lease).toList();
            return others.isEmpty() ? null : others;
        });
        bytes.addAndGet(-result.length);
        return true;
    }

    private static void abandon(Lease lease, String reason) {
        Log.write(
                ERROR,
                "The operation of " + lease + " succeeded, but will not be recorded, because " + reason
                        + ". A retry may run it again.");
        lease.end(Kind.ABANDONED);
    }
}
