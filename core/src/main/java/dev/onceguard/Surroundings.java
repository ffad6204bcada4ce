package dev.onceguard;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** The framework's transaction around one attempt, as {@link TransactionSupport} tells of it. */
final class Surroundings {

    private final TransactionSupport transactions;
    private final boolean joined;
    private final @Nullable CompletableFuture<Boolean> atStart;

    Surroundings(TransactionSupport transactions, boolean joined) {
        this.transactions = transactions;
        this.joined = joined;
        this.atStart = current();
    }

    /** The commit on which the attempt's success depends, or null. Its writes may be in a transaction that began later. */
    @Nullable
    CompletableFuture<Boolean> commit() {
        return atStart != null && !atStart.getNow(false) ? atStart : current();
    }

    void operationFailed() {
        transactions.operationFailed(joined);
    }

    private @Nullable CompletableFuture<Boolean> current() {
        CompletionStage<Boolean> outcome = joined ? null : transactions.outcome();
        return outcome == null ? null : outcome.toCompletableFuture().exceptionally(unknown -> false);
    }
}
