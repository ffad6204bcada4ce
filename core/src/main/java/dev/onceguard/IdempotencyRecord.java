package dev.onceguard;

import dev.onceguard.internal.format.Bytes;
import dev.onceguard.store.RecordState;
import dev.onceguard.store.StoredRecord;
import java.time.Instant;

/** An operator's view of what the store holds for one key, without the owner's token or the result. Immutable. */
public final class IdempotencyRecord {

    private final StoredRecord stored;

    IdempotencyRecord(StoredRecord stored) {
        this.stored = stored.toBuilder().result(null).build();
    }

    /** The record's id in hex, as the guard's log lines give it. */
    public String id() {
        return stored.id().toString();
    }

    /** The scope of the key. */
    public IdempotencyScope scope() {
        return IdempotencyScope.unframe(stored.scope());
    }

    /** The key. */
    public IdempotencyKey key() {
        return IdempotencyKey.of(Bytes.text(stored.key()));
    }

    /** The fingerprint of the payload that the key was first used with. */
    public PayloadFingerprint fingerprint() {
        return new PayloadFingerprint(stored.fingerprint());
    }

    /** How far the operation got. */
    public RecordState state() {
        return stored.state();
    }

    /** The latest attempt, counted from 1. */
    public int attempt() {
        return stored.attempt();
    }

    /** When the first attempt started, on the store's clock. */
    public Instant startedAt() {
        return stored.startedAt();
    }

    /** When the lease ends, or when the attempt completed or failed, on the store's clock. */
    public Instant leaseEndsAt() {
        return stored.leaseEndsAt();
    }

    /** From when the key counts as new again, on the store's clock. */
    public Instant expiresAt() {
        return stored.expiresAt();
    }

    @Override
    public String toString() {
        return "IdempotencyRecord[" + id() + ", " + state() + ", attempt " + attempt() + ", started " + startedAt()
                + "]";
    }
}
