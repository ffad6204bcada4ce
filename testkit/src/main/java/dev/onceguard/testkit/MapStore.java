package dev.onceguard.testkit;

import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.Removal;
import dev.onceguard.store.Rule;
import dev.onceguard.store.Rule.Decision;
import dev.onceguard.store.StoredRecord;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A small store that passes the whole contract. */
class MapStore implements IdempotencyStore {

    final ConcurrentMap<RecordId, StoredRecord> records = new ConcurrentHashMap<>();
    private final InstantSource clock;
    private final Expiries expiries = new Expiries();

    MapStore(InstantSource clock) {
        this.clock = clock;
    }

    @Override
    public ClaimResult claim(Claim claim) {
        return apply(claim.id(), found -> Rule.claim(found, claim, clock.instant()));
    }

    @Override
    public boolean complete(Ownership owner, byte[] result) {
        return apply(owner.id(), found -> Rule.complete(found, owner, result, clock.instant()));
    }

    @Override
    public boolean fail(Ownership owner) {
        return apply(owner.id(), found -> Rule.fail(found, owner, clock.instant()));
    }

    @Override
    public boolean renew(Ownership owner, byte @Nullable [] steps) {
        return apply(owner.id(), found -> Rule.renew(found, owner, steps, clock.instant()));
    }

    @Override
    public Optional<StoredRecord> find(RecordId id) {
        return Rule.find(records.get(id), clock.instant());
    }

    @Override
    public Removal remove(RecordId id) {
        while (true) {
            StoredRecord found = records.get(id);
            Removal removal = Rule.remove(found, clock.instant());
            if (!removal.isRemoved() || records.remove(id, found)) {
                return removal;
            }
        }
    }

    @Override
    public int purgeExpired(int limit) {
        int purged = 0;
        for (StoredRecord found : records.values()) {
            if (purged < limit && Rule.isExpired(found, clock.instant()) && records.remove(found.id(), found)) {
                expiries.add(found);
                purged++;
            }
        }
        expiries.deliver();
        return purged;
    }

    @Override
    public List<StoredRecord> unfinished(Duration olderThan, int limit) {
        return records.values().stream()
                .filter(found -> Rule.isUnfinished(found, olderThan, clock.instant()))
                .sorted(Comparator.comparing(StoredRecord::startedAt))
                .limit(limit)
                .toList();
    }

    @Override
    public Backlog backlog() {
        Backlog backlog = Backlog.empty();
        for (StoredRecord found : records.values()) {
            backlog = backlog.plus(found, clock.instant());
        }
        return backlog;
    }

    @Override
    public long eraseResults(byte[] scopePrefix, byte[] replacement) {
        return records.keySet().stream()
                .filter(id -> apply(id, found -> Rule.eraseResult(found, scopePrefix, replacement)))
                .count();
    }

    @Override
    public <T> Optional<T> unwrap(Class<T> type) {
        return Stream.of(this, expiries)
                .filter(type::isInstance)
                .map(type::cast)
                .findFirst();
    }

    /** Writes only over the record that the decision was made on, and otherwise decides again. */
    <T> T apply(RecordId id, Function<@Nullable StoredRecord, Decision<T>> rule) {
        while (true) {
            StoredRecord found = records.get(id);
            Decision<T> decision = rule.apply(found);
            StoredRecord next = decision.write().orElse(null);
            if (next == null
                    || (found == null ? records.putIfAbsent(id, next) == null : records.replace(id, found, next))) {
                if (found != null && next != null && !next.startedAt().isBefore(found.expiresAt())) {
                    expiries.add(found);
                    expiries.deliver();
                }
                return decision.answer();
            }
        }
    }
}
