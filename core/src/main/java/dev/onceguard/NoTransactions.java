package dev.onceguard;

import dev.onceguard.store.IdempotencyStore;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** For a guard that knows of no framework. */
final class NoTransactions implements TransactionSupport {

    @Override
    public IdempotencyStore join(IdempotencyStore store) {
        return store;
    }

    @Override
    public @Nullable CompletionStage<Boolean> outcome() {
        return null;
    }

    @Override
    public void operationFailed(boolean joined) {}
}
