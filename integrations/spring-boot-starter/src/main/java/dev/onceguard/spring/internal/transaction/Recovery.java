package dev.onceguard.spring.internal.transaction;

import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.Step;
import dev.onceguard.spring.internal.SetupException;
import dev.onceguard.store.IdempotencyStore;
import java.util.concurrent.Callable;
import org.aopalliance.intercept.MethodInvocation;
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

    /** For one call of a recovery point. */
    public Object run(MethodInvocation call, String point, boolean transactional) throws Exception {
        boolean inCallersTransaction = SpringTransactions.isActive() && !SpringTransactions.isBegunFor(call);
        if (inCallersTransaction
                && transactional
                && !Participation.current().commit().isSafeToRepeat()) {
            // A retry gets here only if that transaction, and so this method, has left nothing.
            return method.call();
        }
        if (attempt.marks.isJoined() || (inCallersTransaction && !transactional)) {
            return inTransactionOfAnother(point);
        }
        String enclosing = attempt.marks.currentStep();
        String step = attempt.names().next(enclosing, point, call.getArguments());
        Object value = SpringTransactions.isActive()
                ? inTransaction(step, !inCallersTransaction)
                : reservation.step(step, codec, key -> method.call());
        attempt.names().succeeded(enclosing, point);
        return value;
    }

    /** Its result can neither go with that transaction, which may roll back after a charge, nor without the writes in it. */
    private Object inTransactionOfAnother(String point) throws Exception {
        if (attempt.isWrappedInTransaction()) {
            return method.call();
        }
        throw new SetupException(
                "The @RecoveryPoint " + point
                        + " did not run, since its result would not survive a rollback of its caller's transaction.",
                "Call it outside that transaction. If it only writes in that transaction, give it @Transactional.");
    }

    /** For the transaction of the innermost annotation. {@code whole} says that all of its writes are the method's. */
    public Object inTransaction(String step, boolean whole) throws Exception {
        DefaultTransactionStatus status =
                SpringTransactions.annotationsTransaction().orElseThrow();
        Participation transaction = Participation.current();
        long version = attempt.marks.version();
        Step<Object, Exception> unstored = key -> {
            Object value = method.call();
            SpringTransactions.flushIfOwn();
            throw new Unstored(value);
        };
        Object value;
        try {
            IdempotencyStore joined =
                    Commit.joinedStore(attempt, status, version).orElse(null);
            Object stored = joined != null
                    ? reservation.stepIn(joined, step, codec, unstored)
                    : reservation.step(step, codec, unstored);
            settle(transaction, whole);
            return stored;
        } catch (Unstored e) {
            value = e.value;
        }
        settle(transaction, whole);
        // Only now can it be known whether a renewal has come between.
        IdempotencyStore joined = Commit.joinedStore(attempt, status, version).orElse(null);
        if (joined != null) {
            return reservation.stepIn(joined, step, codec, key -> value);
        }
        transaction.commit().markFor(attempt, step, version);
        var unused = transaction.outcome().thenAccept(committed -> {
            if (committed) {
                reservation.step(step, codec, key -> value);
            }
        });
        return value;
    }

    /** Not before the method has returned, since a checked exception commits what it wrote. */
    private static void settle(Participation transaction, boolean whole) {
        if (whole) {
            transaction.commit().belongsToStep();
        }
    }
}
