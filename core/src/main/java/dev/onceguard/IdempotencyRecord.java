package dev.onceguard;

import static java.util.Objects.requireNonNull;

import dev.onceguard.internal.format.Bytes;
import dev.onceguard.internal.format.StoredSteps;
import dev.onceguard.store.IdempotencyStore.Stage;
import dev.onceguard.store.RecordState;
import dev.onceguard.store.Rule;
import dev.onceguard.store.StoredRecord;
import java.time.Instant;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** An operator's view of what the store holds for one key. No property has the owner's token or a result. Immutable. */
public final class IdempotencyRecord {

    private final StoredRecord stored;
    private final Settings settings;
    private final boolean markedBeside;

    /** Null if they were erased or cannot be read. */
    private final @Nullable Map<String, byte[]> entries;

    IdempotencyRecord(StoredRecord stored, Settings settings, boolean markedBeside) {
        this.stored = stored;
        this.settings = settings;
        this.markedBeside = markedBeside;
        this.entries = StoredSteps.read(stored.state() == RecordState.COMPLETED ? null : stored.result());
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

    /** From when the key counts as new again, on the store's clock. The SQL store may add up to a minute to the retention. */
    public Instant expiresAt() {
        return stored.expiresAt();
    }

    /**
     * The names of the steps that are done, in their order, each with its {@link #downstreamKey}. Empty once the operation has
     * completed, since its result replaces them, and after an erasure.
     */
    public Map<String, String> steps() {
        Map<String, String> steps = new LinkedHashMap<>();
        if (entries != null) {
            entries.forEach((name, entry) -> {
                if (!StoredSteps.isMark(entry)) {
                    steps.put(name, downstreamKey(name));
                }
            });
        }
        return Collections.unmodifiableMap(steps);
    }

    /**
     * The key that the operation sends for this name, by which its provider can be asked. That includes a call that no stored step
     * tells of, as when the process died during it.
     */
    public String downstreamKey(String name) {
        return Reservation.downstreamKey(stored.id(), stored.fingerprint(), name);
    }

    /** Where the work stands, as the gauges count it, or empty if it has completed. This process's clock judges the lease. */
    public Optional<Stage> stage() {
        return Rule.stage(stored, Instant.now());
    }

    /** What is known of the operation's writes. */
    public Writes writes() {
        if (stored.state() == RecordState.COMPLETED) {
            return Writes.ANSWERED;
        }
        if (markedBeside || (entries != null && !entries.isEmpty() && StoredSteps.hasTransactions(stored.result()))) {
            return Writes.SOME;
        }
        return entries == null ? Writes.ERASED : Writes.NONE_RECORDED;
    }

    /**
     * Reads the answer that a retry would get.
     *
     * @throws IllegalStateException if the operation has not completed
     * @throws ResultUnavailableException if the answer was not kept, or the codec cannot decode it
     */
    public <T extends @Nullable Object> T decodeResult(ResultCodec<T> codec) {
        if (stored.state() != RecordState.COMPLETED) {
            throw new IllegalStateException("The operation has not completed, so it has no result");
        }
        return Codecs.decode(settings.reading(requireNonNull(codec, "codec"), stored.result()), stored.result());
    }

    /** How far an operation's transactions got. */
    public enum Writes {
        /**
         * The record tells of none. One may have committed in the background, in a guarded call with its own record, beside a step's
         * transaction, or where the guard was not told.
         */
        NONE_RECORDED,
        /** At least one has committed, or was about to, and the operation has not completed. */
        SOME,
        /** The operation has completed, and only its answer tells. That may be a refusal that wrote nothing, or an operator's. */
        ANSWERED,
        /** What would tell was erased, or cannot be read. */
        ERASED
    }

    @Override
    public String toString() {
        return "IdempotencyRecord[" + id() + ", " + state() + ", attempt " + attempt() + ", started " + startedAt()
                + "]";
    }
}
