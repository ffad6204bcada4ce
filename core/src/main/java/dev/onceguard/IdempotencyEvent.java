package dev.onceguard;

import dev.onceguard.store.IdempotencyStore.Stage;
import dev.onceguard.store.RecordId;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** How a guarded call ended, or what became of its work later. It carries no key, payload or result. Immutable. */
public final class IdempotencyEvent {

    /** The ways in which a call ends. Later releases may add more. */
    public enum Kind {
        /** The operation ran, and its result is stored. */
        EXECUTED,
        /** The stored result was returned. */
        REPLAYED,
        /** The first run was still going. */
        IN_PROGRESS,
        /** The key was first used with another payload. */
        MISMATCH,
        /** The operation threw, or its reservation was failed or closed. */
        FAILED,
        /** The operation ran, but the key had passed to another owner. */
        LOST,
        /** The operation ran, and is recorded without its result, which was too large or could not be encoded. */
        RESULT_DROPPED,
        /** The operation ran before, and its result could not be returned. */
        RESULT_UNAVAILABLE,
        /** The store failed, and the call ended with that. */
        STORE_UNAVAILABLE,
        /** The operation ran, and the store then failed. {@link #RECORDED_LATE} or {@link #ABANDONED} follows. */
        UNRECORDED,
        /** An unrecorded run has reached the store. */
        RECORDED_LATE,
        /** An unrecorded run will never reach the store, so a retry may run the operation again. */
        ABANDONED,
        /** An operator has {@linkplain IdempotencyGuard#resolve given} unfinished work its answer. */
        RESOLVED,
        /** Unfinished work has expired, so its key counts as new. {@link #stage()} says how far it got. */
        EXPIRED_UNFINISHED
    }

    private final Kind kind;
    private final RecordId id;
    private final IdempotencyScope scope;
    private final int attempt;
    private final Duration duration;
    private final @Nullable Stage stage;

    IdempotencyEvent(Kind kind, RecordId id, IdempotencyScope scope, int attempt, Duration duration) {
        this(kind, id, scope, attempt, duration, null);
    }

    IdempotencyEvent(
            Kind kind, RecordId id, IdempotencyScope scope, int attempt, Duration duration, @Nullable Stage stage) {
        this.stage = stage;
        this.kind = kind;
        this.id = id;
        this.scope = scope;
        this.attempt = attempt;
        this.duration = duration;
    }

    /** How the call ended. */
    public Kind kind() {
        return kind;
    }

    /** The record's id, as log lines give it and {@link IdempotencyGuard#findById} takes it. */
    public String id() {
        return id.toString();
    }

    /** The call's scope. It usually names a caller, so it makes a poor tag for a metric. */
    public IdempotencyScope scope() {
        return scope;
    }

    /** The attempt that this call ran, counted from 1, or 0 if it ran none. */
    public int attempt() {
        return attempt;
    }

    /** The time from the start of the call until this event. */
    public Duration duration() {
        return duration;
    }

    /** Where work stood when it {@linkplain Kind#EXPIRED_UNFINISHED expired}. Empty for every other kind. */
    public Optional<Stage> stage() {
        return Optional.ofNullable(stage);
    }

    @Override
    public String toString() {
        return "IdempotencyEvent[" + kind + " of " + id + " after " + duration + "]";
    }
}
