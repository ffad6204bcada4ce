package dev.onceguard;

import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.RecordId;
import java.util.Map;
import java.util.Optional;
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

    /** The guard's own store, before it was joined or pinned. */
    private final IdempotencyStore origin;

    private final IdempotencyStore store;
    private final TransactionSupport transactions;
    private final @Nullable CompletionStage<Boolean> outcomeAtCall;
    private final @Nullable CompletableFuture<Boolean> atCall;

    /** The caller of an asynchronous call until it returns, and then null. Any other thread's transaction is a stranger's. */
    private volatile @Nullable Thread caller;

    private final boolean asynchronous;

    private Surroundings(
            IdempotencyStore origin, IdempotencyStore store, TransactionSupport transactions, boolean asynchronous) {
        this.origin = origin;
        this.store = store;
        this.transactions = transactions;
        this.asynchronous = asynchronous;
        this.caller = asynchronous ? Thread.currentThread() : null;
        this.outcomeAtCall = outcome();
        this.atCall = commitOf(outcomeAtCall);
    }

    static Surroundings capture(IdempotencyStore origin, TransactionSupport transactions) {
        return new Surroundings(
                origin, pin(origin.joinsTransaction() ? origin : transactions.join(origin)), transactions, false);
    }

    /** For work that may outlast the caller's transaction, and so cannot join it. */
    static Surroundings captureForAsync(IdempotencyStore origin, TransactionSupport transactions) {
        Surroundings surroundings = new Surroundings(origin, pin(origin), transactions, true);
        if (surroundings.atCall == null) {
            // With nothing to join, this only lets the store refuse a transaction that it sees and nobody follows.
            origin.unwrap(TransactionSupport.class).ifPresent(own -> own.join(origin));
        }
        return surroundings;
    }

    private static IdempotencyStore pin(IdempotencyStore store) {
        return StoreCalls.call("The operation did not run, and a retry with the same key is safe", store::pinned);
    }

    IdempotencyStore store() {
        return store;
    }

    /** A guard that was joined by hand knows no way out of that transaction, and so cannot mark another. */
    Runnable watch(CommitMarks marks) {
        return origin.joinsTransaction() ? () -> {} : transactions.watch(marks);
    }

    /** The store in the calling thread's present transaction, unless that is on another tenant's database. */
    Optional<IdempotencyStore> joinedNow() {
        return Optional.of(transactions.join(origin))
                .filter(IdempotencyStore::joinsTransaction)
                .filter(joined -> joined.unwrap(IdempotencyStore.Location.class)
                        .equals(store.unwrap(IdempotencyStore.Location.class)));
    }

    IdempotencyStore outsideTransactions() {
        return store.joinsTransaction() ? pin(origin) : store;
    }

    @Nullable
    CompletionStage<Boolean> currentTransaction() {
        return transactions.outcome();
    }

    boolean calledInTransaction() {
        return store.joinsTransaction() || atCall != null;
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
