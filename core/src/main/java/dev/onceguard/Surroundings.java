package dev.onceguard;

import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.RecordId;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** What a call depends on: its database and its transaction. Both are captured once, on the caller's thread. */
final class Surroundings {

    private record InTransaction(
            CompletionStage<Boolean> outcome, Thread thread, IdempotencyStore store, RecordId id) {}

    /** Results that wait for a commit. A duplicate in that very transaction could never wait for them. */
    private static final Map<InTransaction, byte[]> UNCOMMITTED = new ConcurrentHashMap<>();

    private final IdempotencyStore store;
    private final TransactionSupport transactions;
    private final @Nullable CompletionStage<Boolean> outcomeAtCall;
    private final @Nullable CompletableFuture<Boolean> atCall;

    /** The caller of an asynchronous call until it returns, and then null. Any other thread's transaction is a stranger's. */
    private volatile @Nullable Thread caller;

    private final boolean asynchronous;

    private Surroundings(IdempotencyStore store, TransactionSupport transactions, boolean asynchronous) {
        this.store = store;
        this.transactions = transactions;
        this.asynchronous = asynchronous;
        this.caller = asynchronous ? Thread.currentThread() : null;
        this.outcomeAtCall = outcome();
        this.atCall = commitOf(outcomeAtCall);
    }

    static Surroundings capture(IdempotencyStore store, TransactionSupport transactions) {
        return new Surroundings(pin(store.joinsTransaction() ? store : transactions.join(store)), transactions, false);
    }

    /** For work that may outlast the caller's transaction, and so cannot join it. */
    static Surroundings captureForAsync(IdempotencyStore store, TransactionSupport transactions) {
        Surroundings surroundings = new Surroundings(pin(store), transactions, true);
        if (surroundings.atCall == null) {
            // With nothing to join, this only lets the store refuse a transaction that it sees and nobody follows.
            store.unwrap(TransactionSupport.class).ifPresent(own -> own.join(store));
        }
        return surroundings;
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
        return atCall != null && !atCall.getNow(false) ? atCall : commitOf(outcome());
    }

    /** Lets later calls in the transaction of this one replay its result. */
    void shareUntilCommit(RecordId id, byte[] result) {
        if (outcomeAtCall != null) {
            InTransaction key = new InTransaction(outcomeAtCall, Thread.currentThread(), store, id);
            UNCOMMITTED.put(key, result);
            var unused = outcomeAtCall.whenComplete((committed, unknown) -> UNCOMMITTED.remove(key));
        }
    }

    byte @Nullable [] uncommittedResult(RecordId id) {
        return outcomeAtCall == null
                ? null
                : UNCOMMITTED.get(new InTransaction(outcomeAtCall, Thread.currentThread(), store, id));
    }

    void operationFailed() {
        if (isOnOwnThread()) {
            transactions.operationFailed(store.joinsTransaction());
        }
    }

    private @Nullable CompletionStage<Boolean> outcome() {
        return store.joinsTransaction() || !isOnOwnThread() ? null : transactions.outcome();
    }

    private static @Nullable CompletableFuture<Boolean> commitOf(@Nullable CompletionStage<Boolean> outcome) {
        return outcome == null ? null : outcome.toCompletableFuture().exceptionally(unknown -> false);
    }

    private boolean isOnOwnThread() {
        return !asynchronous || Thread.currentThread().equals(caller);
    }
}
