package dev.onceguard.internal.attempt;

import dev.onceguard.internal.runtime.GuardRuntime;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.RecordId;
import java.time.Duration;

/**
 * What the keys of one call to the guard have in common.
 *
 * @param observer hears each ending, with the number of its attempt, or 0 if none ran
 */
public record Caller(
        GuardRuntime runtime,
        Transaction transaction,
        long calledAt,
        Duration maxRunTime,
        Duration waitForResult,
        Observer observer) {

    public interface Observer {
        /** {@code attempt} is 0 if none began. */
        void ended(RecordId id, Ending ending, int attempt);
    }

    public IdempotencyStore store() {
        return transaction.store();
    }
}
