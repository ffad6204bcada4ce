package dev.onceguard;

import dev.onceguard.internal.attempt.Refusal;
import dev.onceguard.store.IdempotencyStore;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Turns the protocol's refusals into the guard's exceptions. */
final class Refusals {

    private Refusals() {}

    static IdempotencyException exceptionFor(Refusal refusal) {
        Throwable cause = refusal.getCause();
        IdempotencyException exception = switch (refusal.reason) {
            case STORE_FAILED ->
                new StoreUnavailableException(
                        refusal.detail + ". The idempotency store failed: "
                                + (cause instanceof StoreUnavailableException ? cause.getMessage() : cause),
                        cause);
            case NOT_NOW -> new StoreUnavailableException(refusal.detail, null);
            case LOST -> new ReservationLostException();
            case STEPS_GONE -> ResultUnavailableException.unfinished("its steps were erased or cannot be read", null);
            case COMMITTED_BEFORE -> ResultUnavailableException.partlyDone(refusal.detail);
        };
        for (Throwable also : refusal.getSuppressed()) {
            exception.addSuppressed(also instanceof Refusal other ? exceptionFor(other) : also);
        }
        return exception;
    }

    static <T extends @Nullable Object> T get(Supplier<T> protocol) {
        try {
            return protocol.get();
        } catch (Refusal refusal) {
            throw exceptionFor(refusal);
        }
    }

    static void run(Runnable protocol) {
        try {
            protocol.run();
        } catch (Refusal refusal) {
            throw exceptionFor(refusal);
        }
    }

    static void requireOwnTransactions(IdempotencyStore store, String feature) {
        if (store.joinsTransaction()) {
            throw new IllegalStateException(
                    feature
                            + " is not for a guard that has joined a transaction, where everything is one commit on the caller's thread");
        }
    }
}
