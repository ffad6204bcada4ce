package dev.onceguard;

import dev.onceguard.store.IdempotencyStore;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** What a call depends on: its database and its transaction. Both are captured once, on the caller's thread. */
final class Surroundings {

    private final IdempotencyStore store;
    private final TransactionSupport transactions;
    private final @Nullable CompletableFuture<Boolean> atCall;

    /** The caller of an asynchronous call until it returns, and then null. Any other thread's transaction is a stranger's. */
    private volatile @Nullable Thread caller;

    private final boolean asynchronous;

    private Surroundings(IdempotencyStore store, TransactionSupport transactions, boolean asynchronous) {
        this.store = store;
        this.transactions = transactions;
        this.asynchronous = asynchronous;
        this.caller = asynchronous ? Thread.currentThread() : null;
        this.atCall = current();
    }

    static Surroundings capture(IdempotencyStore store, TransactionSupport transactions) {
        return new Surroundings(pin(store.joinsTransaction() ? store : transactions.join(store)), transactions, false);
    }

    /** For work that may outlast the caller's transaction, and so cannot join it. */
    static Surroundings captureForAsync(IdempotencyStore store, TransactionSupport transactions) {
        return new Surroundings(pin(store), transactions, true);
    }

    private static IdempotencyStore pin(IdempotencyStore store) {
        return StoreCalls.call("The operation did not run, and a retry with the same key is safe", store::pinned);
    }

    IdempotencyStore store() {
        return store;
    }

    void callerHasLeft() {
        caller = null;
    }

    /** The commit on which the attempt's success depends, or null. Its writes may be in a transaction that began later. */
    @Nullable
    CompletableFuture<Boolean> commit() {
        return atCall != null && !atCall.getNow(false) ? atCall : current();
    }

    void operationFailed() {
        if (isOnOwnThread()) {
            transactions.operationFailed(store.joinsTransaction());
        }
    }

    private @Nullable CompletableFuture<Boolean> current() {
        CompletionStage<Boolean> outcome = store.joinsTransaction() || !isOnOwnThread() ? null : transactions.outcome();
        return outcome == null ? null : outcome.toCompletableFuture().exceptionally(unknown -> false);
    }

    private boolean isOnOwnThread() {
        return !asynchronous || Thread.currentThread().equals(caller);
    }
}
