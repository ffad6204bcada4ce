package dev.onceguard;

import dev.onceguard.store.IdempotencyStore;
import java.util.function.Supplier;

/** How the guard calls a store: whatever one throws reaches the caller as a {@link StoreUnavailableException}. */
final class StoreCalls {

    private StoreCalls() {}

    static <T> T call(String consequence, Supplier<T> call) {
        try {
            return call.get();
        } catch (Exception e) {
            throw unavailable(consequence, e);
        }
    }

    static StoreUnavailableException unavailable(String consequence, Throwable cause) {
        String reason = cause instanceof StoreUnavailableException ? cause.getMessage() : cause.toString();
        return new StoreUnavailableException(consequence + ". The idempotency store failed: " + reason, cause);
    }

    /** Pools and drivers refuse an interrupted thread, but how an operation ended has to reach the store. */
    static <T> T despiteInterrupt(Supplier<T> call) {
        boolean interrupted = Thread.interrupted();
        try {
            return call.get();
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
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
