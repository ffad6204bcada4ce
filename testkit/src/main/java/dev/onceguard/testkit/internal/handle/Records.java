package dev.onceguard.testkit.internal.handle;

import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.RecordState;
import dev.onceguard.testkit.internal.node.Gate;
import java.lang.reflect.UndeclaredThrowableException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;

/**
 * The records that the nodes of one schedule have claimed.
 *
 * <p>No store lets its clock be moved, but to a successor a failed attempt is just like one whose lease is over. So a lease that
 * has ended is failed in its owner's name, at the moment when another node claims its key. That node also does the waiting, if an
 * open transaction has the record.
 */
public final class Records {

    /** {@code store} is outside any transaction. */
    record Lease(Handles holder, IdempotencyStore store, Ownership owner, boolean joined) {}

    private final List<Lease> leases = new CopyOnWriteArrayList<>();
    private final Set<Lease> over = ConcurrentHashMap.newKeySet();

    void claimed(Handles holder, IdempotencyStore store, Ownership owner, boolean joined) {
        leases.add(new Lease(holder, store, owner, joined));
    }

    void endLeasesOf(Handles holder, Predicate<Lease> which) {
        leases.stream().filter(lease -> lease.holder() == holder).filter(which).forEach(over::add);
    }

    Duration longestLeaseOf(Handles holder) {
        return leases.stream()
                .filter(lease -> lease.holder() == holder)
                .map(lease -> lease.owner().lease())
                .max(Duration::compareTo)
                .orElse(Duration.ZERO);
    }

    void beforeClaim(RecordId id) {
        for (Lease lease : List.copyOf(over)) {
            if (lease.owner().id().equals(id)) {
                lease.store().fail(lease.owner());
                over.remove(lease);
            }
        }
    }

    public boolean hasEndedLeases() {
        return !over.isEmpty();
    }

    /** So that the next schedule meets a new key, also in a store that a set-up cannot empty. */
    public void removeAll() {
        try {
            Gate.inside(() -> {
                leases.forEach(Records::remove);
                return null;
            });
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new UndeclaredThrowableException(e);
        }
    }

    private static void remove(Lease lease) {
        Ownership owner = lease.owner();
        lease.store().find(owner.id()).ifPresent(found -> {
            if (found.state() == RecordState.IN_PROGRESS) {
                lease.store().fail(Ownership.of(owner.id(), found.token(), owner.lease(), owner.retention()));
            }
            lease.store().remove(owner.id());
        });
    }
}
