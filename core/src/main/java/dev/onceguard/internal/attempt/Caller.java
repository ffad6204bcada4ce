package dev.onceguard.internal.attempt;

import dev.onceguard.internal.runtime.GuardRuntime;
import dev.onceguard.store.IdempotencyStore;
import java.time.Duration;
import java.util.function.ObjIntConsumer;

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
        ObjIntConsumer<Ending> observer) {

    public IdempotencyStore store() {
        return transaction.store();
    }
}
