package dev.onceguard;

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
}
