package dev.onceguard;

import dev.onceguard.internal.attempt.Obstacle;
import dev.onceguard.store.IdempotencyStore;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Turns the protocol's obstacles into the guard's exceptions. */
final class Obstacles {

    private Obstacles() {}

    static IdempotencyException exceptionFor(Obstacle obstacle) {
        Throwable cause = obstacle.getCause();
        IdempotencyException exception = switch (obstacle.reason) {
            case STORE_FAILED ->
                new StoreUnavailableException(
                        obstacle.detail + ". The idempotency store failed: "
                                + (cause instanceof StoreUnavailableException ? cause.getMessage() : cause),
                        cause);
            case NOT_NOW -> new StoreUnavailableException(obstacle.detail, null);
            case LOST -> new ReservationLostException();
            case STEPS_GONE -> ResultUnavailableException.unfinished("its steps were erased or cannot be read", null);
            case COMMITTED_BEFORE -> ResultUnavailableException.partlyDone(obstacle.detail);
        };
        for (Throwable also : obstacle.getSuppressed()) {
            exception.addSuppressed(also instanceof Obstacle other ? exceptionFor(other) : also);
        }
        return exception;
    }

    static <T extends @Nullable Object> T get(Supplier<T> protocol) {
        try {
            return protocol.get();
        } catch (Obstacle obstacle) {
            throw obstacle.retrySignal().orElseGet(() -> exceptionFor(obstacle));
        }
    }

    static void run(Runnable protocol) {
        try {
            protocol.run();
        } catch (Obstacle obstacle) {
            throw obstacle.retrySignal().orElseGet(() -> exceptionFor(obstacle));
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
