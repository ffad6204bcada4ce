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
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The rule over a map, on a clock that moves only when told. For one thread. */
final class Model implements IdempotencyStore {

    private final Map<RecordId, StoredRecord> records = new HashMap<>();
    private Instant now = Instant.EPOCH;

    void advance(Duration span) {
        now = now.plus(span);
    }

    @Override
    public ClaimResult claim(Claim claim) {
        return apply(Rule.claim(records.get(claim.id()), claim, now));
    }

    @Override
    public boolean complete(Ownership owner, byte[] result) {
        return apply(Rule.complete(records.get(owner.id()), owner, result, now));
    }

    @Override
    public boolean fail(Ownership owner) {
        return apply(Rule.fail(records.get(owner.id()), owner, now));
    }

    @Override
    public boolean renew(Ownership owner, byte @Nullable [] steps) {
        return apply(Rule.renew(records.get(owner.id()), owner, steps, now));
    }

    @Override
    public Optional<StoredRecord> find(RecordId id) {
        return Rule.find(records.get(id), now);
    }

    @Override
    public Removal remove(RecordId id) {
        Removal removal = Rule.remove(records.get(id), now);
        if (removal.isRemoved()) {
            records.remove(id);
        }
        return removal;
    }

    /** A purge changes no answer, so the model needs none. */
    @Override
    public int purgeExpired(int limit) {
        return 0;
    }

    private <T> T apply(Decision<T> decision) {
        decision.write().ifPresent(record -> records.put(record.id(), record));
        return decision.answer();
    }
}
