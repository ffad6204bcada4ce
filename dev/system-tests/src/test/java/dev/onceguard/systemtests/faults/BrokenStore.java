package dev.onceguard.systemtests.faults;

import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.Removal;
import dev.onceguard.store.StoredRecord;
import java.util.Optional;

/** A store that lets any caller end a record, whatever its token, and only pretends to renew. The checker has to notice. */
record BrokenStore(IdempotencyStore sound) implements IdempotencyStore {

    private Ownership asOwner(Ownership caller) {
        long token = sound.find(caller.id()).map(StoredRecord::token).orElse(caller.token());
        return Ownership.of(caller.id(), token, caller.lease(), caller.retention());
    }

    @Override
    public boolean complete(Ownership owner, byte[] result) {
        return sound.complete(asOwner(owner), result);
    }

    @Override
    public boolean fail(Ownership owner) {
        return sound.fail(asOwner(owner));
    }

    @Override
    public boolean renew(Ownership owner, byte[] steps) {
        return true;
    }

    @Override
    public ClaimResult claim(Claim claim) {
        return sound.claim(claim);
    }

    @Override
    public Optional<StoredRecord> find(RecordId id) {
        return sound.find(id);
    }

    @Override
    public Removal remove(RecordId id) {
        return sound.remove(id);
    }

    @Override
    public int purgeExpired(int limit) {
        return sound.purgeExpired(limit);
    }

    @Override
    public boolean joinsTransaction() {
        return sound.joinsTransaction();
    }
}
