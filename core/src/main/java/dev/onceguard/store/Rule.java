package dev.onceguard.store;

import static dev.onceguard.store.RecordState.COMPLETED;
import static dev.onceguard.store.RecordState.FAILED;
import static dev.onceguard.store.RecordState.IN_PROGRESS;

import dev.onceguard.store.IdempotencyStore.Stage;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What every store does, as pure functions of the record found (null if there is none) and the store's time.
 *
 * <p>A store that can read, decide and write as one atomic step calls these. One that decides inside its server mirrors
 * them there, and the contract test holds it to them. A deadline has passed from the very instant that it names.
 */
public final class Rule {

    private static final byte[] ERASED = {2};

    private Rule() {}

    /** Returns the bytes that stand in place of an erased result. No owner's result or steps replace them. */
    public static byte[] erased() {
        return ERASED.clone();
    }

    /** Decides a claim. */
    public static Decision<ClaimResult> claim(@Nullable StoredRecord found, Claim claim, Instant now) {
        if (found == null || isExpired(found, now)) {
            return start(firstAttempt(claim, now), claim.owner(), now);
        }
        if (!Arrays.equals(found.fingerprint(), claim.fingerprint())) {
            return unchanged(ClaimResult.mismatch());
        }
        if (found.state() == COMPLETED) {
            return unchanged(ClaimResult.replay(found.result()));
        }
        if (isHeldBy(found, claim.owner(), now)) {
            // The claim was sent twice. The lease starts afresh, as the first one may be over by now.
            return start(found.toBuilder(), claim.owner(), now);
        }
        if (isLeased(found, now)) {
            Duration age = found.attempt() == 1 ? Duration.between(found.startedAt(), now) : Duration.ZERO;
            return unchanged(ClaimResult.inProgress(Duration.between(now, found.leaseEndsAt()), age));
        }
        return start(found.toBuilder().attempt(found.attempt() + 1), claim.owner(), now);
    }

    /** Decides a completion. An owner whose lease is over may still complete if nobody took over. */
    public static Decision<Boolean> complete(
            @Nullable StoredRecord found, Ownership owner, byte[] result, Instant now) {
        if (found == null || isExpired(found, now)) {
            return unchanged(false);
        }
        if (isHeldBy(found, owner, now)) {
            return new Decision<>(true, withLeaseEnd(withResult(found, result).state(COMPLETED), now, owner));
        }
        return unchanged(found.state() == COMPLETED && found.token() == owner.token());
    }

    /** Decides a failure. */
    public static Decision<Boolean> fail(@Nullable StoredRecord found, Ownership owner, Instant now) {
        if (found == null || !isHeldBy(found, owner, now)) {
            return unchanged(false);
        }
        return new Decision<>(true, withLeaseEnd(found.toBuilder().state(FAILED), now, owner));
    }

    /** Decides a renewal, which also replaces the stored steps unless {@code steps} is null. */
    public static Decision<Boolean> renew(
            @Nullable StoredRecord found, Ownership owner, byte @Nullable [] steps, Instant now) {
        if (found == null || !isHeldBy(found, owner, now)) {
            return unchanged(false);
        }
        return new Decision<>(true, withLeaseEnd(withResult(found, steps), now.plus(owner.lease()), owner));
    }

    /** Decides what a look-up shows. */
    public static Optional<StoredRecord> find(@Nullable StoredRecord found, Instant now) {
        return found == null || isExpired(found, now) ? Optional.empty() : Optional.of(found);
    }

    /** Decides a removal. The store deletes the record if the answer {@linkplain Removal#isRemoved() says so}. */
    public static Removal remove(@Nullable StoredRecord found, Instant now) {
        if (found == null || isExpired(found, now)) {
            return Removal.absent();
        }
        return isLeased(found, now) ? Removal.refused(Duration.between(now, found.leaseEndsAt())) : Removal.removed();
    }

    /**
     * Decides whether a record's result or steps give way to {@code replacement}, which the guard gives as {@link
     * #erased()}. A record in progress takes it even if it has no steps, to keep out the result that is yet to come. Nothing
     * else about a record changes.
     */
    public static Decision<Boolean> eraseResult(@Nullable StoredRecord found, byte[] scopePrefix, byte[] replacement) {
        if (found == null
                || (found.result() == null && found.state() != IN_PROGRESS)
                || Arrays.equals(found.result(), replacement)
                || !Arrays.equals(
                        Arrays.copyOf(found.scope(), Math.min(found.scope().length, scopePrefix.length)),
                        scopePrefix)) {
            return unchanged(false);
        }
        return new Decision<>(true, found.toBuilder().result(replacement).build());
    }

    /** Whether the record is in progress or failed, and first started at least {@code olderThan} ago. */
    public static boolean isUnfinished(StoredRecord found, Duration olderThan, Instant now) {
        return found.state() != COMPLETED
                && !isExpired(found, now)
                && !found.startedAt().plus(olderThan).isAfter(now);
    }

    /** Decides where the record's work stands, whether or not it has expired. Completed work has no stage. */
    public static Optional<Stage> stage(StoredRecord found, Instant now) {
        return switch (found.state()) {
            case COMPLETED -> Optional.empty();
            case IN_PROGRESS -> Optional.of(isLeased(found, now) ? Stage.RUNNING : Stage.STALLED);
            case FAILED -> Optional.of(found.result() != null ? Stage.HALF_DONE : Stage.FAILED);
        };
    }

    /** Whether the record counts as absent, and may be purged. */
    public static boolean isExpired(StoredRecord found, Instant now) {
        return !now.isBefore(found.expiresAt());
    }

    private static boolean isLeased(StoredRecord found, Instant now) {
        return found.state() == IN_PROGRESS && now.isBefore(found.leaseEndsAt());
    }

    private static boolean isHeldBy(StoredRecord found, Ownership owner, Instant now) {
        return found.state() == IN_PROGRESS && found.token() == owner.token() && !isExpired(found, now);
    }

    private static StoredRecord.Builder withResult(StoredRecord found, byte @Nullable [] result) {
        return result == null || Arrays.equals(found.result(), ERASED)
                ? found.toBuilder()
                : found.toBuilder().result(result);
    }

    private static StoredRecord.Builder firstAttempt(Claim claim, Instant now) {
        return StoredRecord.builder()
                .id(claim.id())
                .scope(claim.scope())
                .key(claim.key())
                .fingerprint(claim.fingerprint())
                .attempt(1)
                .startedAt(now);
    }

    private static Decision<ClaimResult> start(StoredRecord.Builder next, Ownership owner, Instant now) {
        StoredRecord started =
                withLeaseEnd(next.state(IN_PROGRESS).token(owner.token()), now.plus(owner.lease()), owner);
        return new Decision<>(ClaimResult.started(started.attempt(), started.result()), started);
    }

    private static StoredRecord withLeaseEnd(StoredRecord.Builder next, Instant end, Ownership owner) {
        return next.leaseEndsAt(end).expiresAt(end.plus(owner.retention())).build();
    }

    private static <T> Decision<T> unchanged(T answer) {
        return new Decision<>(answer, null);
    }

    /**
     * What to answer, and what to write before answering.
     *
     * @param <T> the type of the answer
     */
    public static final class Decision<T> {

        private final T answer;
        private final @Nullable StoredRecord write;

        private Decision(T answer, @Nullable StoredRecord write) {
            this.answer = answer;
            this.write = write;
        }

        /** What the store's method returns. */
        public T answer() {
            return answer;
        }

        /** The record that replaces the one found, or empty if nothing changes. */
        public Optional<StoredRecord> write() {
            return Optional.ofNullable(write);
        }
    }
}
