package dev.onceguard.spring.internal.transaction;

import static java.util.Objects.requireNonNullElse;

import dev.onceguard.Reservation;
import dev.onceguard.ReservationLostException;
import dev.onceguard.ResultCodec;
import dev.onceguard.Step;
import dev.onceguard.spring.internal.SetupException;
import dev.onceguard.store.IdempotencyStore;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInvocation;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.support.DefaultTransactionStatus;

/** Runs a method as a step of an attempt, in the method's transaction if it has one. */
public final class Recovery {

    /** Leaves a step without storing it. */
    @SuppressWarnings("serial") // It never leaves this class.
    private static final class Unstored extends RuntimeException {
        final Object value;

        Unstored(Object value) {
            super(null, null, false, false);
            this.value = value;
        }
    }

    private record Found(Object value, boolean stored) {}

    private final Attempt attempt;
    private final Reservation reservation;
    private final ResultCodec<Object> codec;
    private final Callable<Object> method;

    public Recovery(Attempt attempt, ResultCodec<Object> codec, Callable<Object> method) {
        this.attempt = attempt;
        this.reservation = attempt.marks.reservation();
        this.codec = codec;
        this.method = method;
    }

    /**
     * For one call of a recovery point.
     *
     * @param arguments a digest of them
     * @param writes whether the method itself is annotated as transactional. Its class's annotation may be meant for others.
     */
    public Object run(MethodInvocation call, String point, Supplier<String> arguments, boolean writes)
            throws Exception {
        boolean inCallersTransaction = SpringTransactions.isActive() && !SpringTransactions.isBegunFor(call);
        if (inCallersTransaction && writes && !Participation.current().commit().isSafeToRepeat()) {
            // A retry gets here only if that transaction, and so this method, has left nothing.
            return method.call();
        }
        if (attempt.marks.isJoined() || (inCallersTransaction && !writes)) {
            return inTransactionOfAnother(point);
        }
        String enclosing = attempt.currentStep();
        String step = attempt.names()
                .next(
                        enclosing.isEmpty() ? requireNonNullElse(attempt.background, "") : enclosing,
                        point,
                        arguments.get(),
                        note -> store(note, null));
        try {
            if (SpringTransactions.isActive()) {
                return inTransaction(step, !inCallersTransaction);
            }
            Found found = findOrRun(step);
            if (!found.stored()) {
                store(step, found.value());
            }
            return found.value();
        } catch (Exception e) {
            attempt.names().failed(step);
            throw e;
        }
    }

    /** Its result can neither go with that transaction, which may roll back after a charge, nor without the writes in it. */
    private Object inTransactionOfAnother(String point) throws Exception {
        if (attempt.isWrappedInTransaction()) {
            return method.call();
        }
        throw refusal(point);
    }

    public static SetupException refusal(String point) {
        return new SetupException(
                "The @RecoveryPoint " + point
                        + " did not run, since its result would not survive a rollback of its caller's transaction.",
                "Call it outside that transaction, which may mean moving @Transactional from the guarded method to its parts."
                        + " If it only writes in that transaction, put a plain @Transactional on the method itself.");
    }

    /** Whether a retry would repeat a recovery point that the calling thread runs. One that writes gets a commit mark instead. */
    public static boolean wouldBeLost(boolean writes) {
        return !writes && Attempt.wouldLoseStep();
    }

    /** It is logged too, since nobody may read the task's future. */
    public static SetupException refusalOfLost(String point) {
        SetupException refusal = new SetupException(
                "The @RecoveryPoint " + point + " did not run, since an executor's task or a batch of messages cannot"
                        + " store its result, and a retry would repeat it.",
                "Put it on a method that submits the task and waits for it. In a batch, call an @Idempotent method for"
                        + " each message. If it only writes to the database, put @Transactional on the method itself.");
        LogFactory.getLog(Recovery.class).error(refusal.getMessage());
        return refusal;
    }

    /** For the transaction of the innermost annotation. {@code whole} says that all of its writes are the method's. */
    public Object inTransaction(String step, boolean whole) throws Exception {
        DefaultTransactionStatus status =
                SpringTransactions.annotationsTransaction().orElseThrow();
        Participation transaction = Participation.current();
        long version = attempt.marks.version();
        Found found = findOrRun(step);
        // Not before the method has returned, since a checked exception commits what it wrote.
        if (whole) {
            transaction.commit().belongsToStep();
        }
        if (found.stored()) {
            SpringTransactions.skipped();
            return found.value();
        }
        SpringTransactions.flushIfOwn();
        // Only now can it be known which database the transaction is on, and whether a renewal has come between.
        IdempotencyStore joined = attempt.background != null
                ? null
                : Commit.joinedStore(attempt, status, version).orElse(null);
        if (joined != null) {
            return reservation.stepIn(joined, step, codec, key -> found.value());
        }
        transaction.commit().markFor(attempt, step, version);
        var unused = transaction.outcome().thenAccept(committed -> {
            if (committed) {
                store(step, found.value());
            }
        });
        return found.value();
    }

    /** Stores nothing. */
    private Found findOrRun(String step) throws Exception {
        AtomicBoolean ran = new AtomicBoolean();
        try {
            return new Found(
                    step(step, key -> {
                        ran.set(true);
                        throw new Unstored(method.call());
                    }),
                    true);
        } catch (Unstored e) {
            return new Found(e.value, false);
        } catch (IllegalStateException | ReservationLostException e) {
            if (ran.get() || !hasOutlivedAttempt()) {
                throw e;
            }
            return new Found(method.call(), false);
        }
    }

    @SuppressWarnings("NullAway") // It does not see the nullness of type arguments.
    private void store(String step, @Nullable Object value) {
        try {
            var unused = step(step, key -> value);
        } catch (IllegalStateException | ReservationLostException e) {
            if (!hasOutlivedAttempt()) {
                throw e;
            }
        }
    }

    private <X extends Exception> Object step(String name, Step<Object, X> step) throws X {
        attempt.marks.allowAgain(name);
        return attempt.marks.isLockedByCurrentTransaction()
                ? reservation.stepIn(attempt.marks.joinedStore().orElseThrow(), name, codec, step)
                : attempt.marks.unwatchedStep(name, codec, step);
    }

    /** Such work goes on as if it were unguarded, and is not lost. */
    private boolean hasOutlivedAttempt() {
        return attempt.background != null && !attempt.marks.isRunning();
    }
}
