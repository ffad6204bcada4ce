package dev.onceguard;

import static java.lang.System.Logger.Level.WARNING;

import dev.onceguard.internal.runtime.Log;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.RecordId;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Lets a {@link TransactionSupport} keep a transaction from committing twice for one key. It marks each one that commits inside
 * an attempt, and a retry that finds a mark and no answer gets a {@link ResultUnavailableException}. Applications do not use it.
 */
public final class CommitMarks {

    private final Reservation reservation;
    private final Lease lease;
    private final Steps steps;

    CommitMarks(Reservation reservation, Lease lease, Steps steps) {
        this.reservation = reservation;
        this.lease = lease;
        this.steps = steps;
    }

    /** Returns those of a reservation. */
    public static CommitMarks of(Reservation reservation) {
        return reservation.commitMarks();
    }

    /** The attempt's reservation. */
    public Reservation reservation() {
        return reservation;
    }

    /**
     * Has the guard's transaction support {@linkplain TransactionSupport#watch watch} the calling thread, as {@code run} does by
     * itself, until the returned task is run.
     */
    public Runnable watch() {
        return lease.call().surroundings().watch(this);
    }

    /** Whether the attempt's record is itself in a transaction, which needs no mark and can have no steps. */
    public boolean isJoined() {
        return lease.store().joinsTransaction();
    }

    /** Whether the key was claimed inside a transaction, joined or not. */
    public boolean isClaimedInTransaction() {
        return lease.call().surroundings().calledInTransaction();
    }

    /** The step that the calling thread is in, or an empty text. */
    public String currentStep() {
        return reservation.currentStep();
    }

    /** A number that changes whenever the record is written to outside a transaction, as by a renewal. */
    public long version() {
        return lease.schedule().endsAt();
    }

    /** The attempt's store in the calling thread's transaction, if it can join that one. */
    public Optional<IdempotencyStore> joinedStore() {
        return lease.call().surroundings().joinedNow();
    }

    /**
     * Marks the calling thread's transaction, which is about to commit. If this throws, it must roll back.
     *
     * @param step the step that the transaction belongs to, whose result lifts the mark, or an empty text
     * @param transaction its name, for the log of a retry
     * @param joined the {@link #joinedStore}, or null to mark it from outside
     * @return what to run if the commit is then known to have failed
     * @throws ReservationLostException if another owner has taken over
     * @throws ResultUnavailableException if an earlier attempt turns out to have committed
     * @throws StoreUnavailableException if the store failed
     * @throws IllegalStateException if the attempt has failed, and so may run again
     */
    public Runnable mark(String step, String transaction, @Nullable IdempotencyStore joined) {
        if (lease.hasFailed()) {
            throw new IllegalStateException(
                    "The transaction was rolled back, because a guarded operation in it failed and may run again");
        }
        if (lease.hasEnded() || reservation.isLockedByCurrentTransaction()) {
            return () -> {};
        }
        if (isJoined() || lease.isHandedOver() || reservation.isLockedByOpenTransaction()) {
            return SeparateMark.write(lease, transaction, joined);
        }
        if (joined != null) {
            var unused = steps.mark(lease, joined, step, transaction);
            return () -> {};
        }
        Runnable unmark = () -> {
            try {
                steps.unmark(lease, step);
            } catch (IdempotencyException e) {
                Log.write(WARNING, "A transaction of " + lease + " rolled back, but may still count as committed", e);
            }
        };
        try {
            return steps.mark(lease, lease.store(), step, transaction) ? unmark : () -> {};
        } catch (StoreUnavailableException e) {
            unmark.run();
            throw e;
        }
    }

    /** Logs too, since an entry point may answer 410 and drop the exception. */
    static ResultUnavailableException refusal(RecordId id, String transaction) {
        ResultUnavailableException refusal = ResultUnavailableException.committed(transaction);
        Log.write(WARNING, "Record " + id + " does not run again. " + refusal.getMessage());
        return refusal;
    }
}
