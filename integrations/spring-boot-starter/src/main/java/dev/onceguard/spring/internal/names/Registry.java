package dev.onceguard.spring.internal.names;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyRecord;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.TransactionSupport;
import dev.onceguard.spring.internal.transaction.Participation;
import dev.onceguard.spring.internal.transaction.SpringTransactions;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.RecordState;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/**
 * Texts that the first writer keeps, as ordinary records in the database of one call, and on its connection if it has joined a
 * transaction. A text is its record's note, and so is there from the claim on and survives an erasure.
 */
final class Registry {

    /** {@code text} is null in a record that was written without a note. */
    record Entry(@Nullable String text, Instant since) {}

    private static final Duration FOR_GOOD = Duration.ofDays(36_500);

    /** For a writer whose transaction is still open. Its key may be another than the caller's, so the caller is no duplicate. */
    private static final Duration PATIENCE = Duration.ofSeconds(5);

    /** A store that has not joined the caller's transaction need not wait for it: an entry is true whatever becomes of the call. */
    private static final TransactionSupport NO_TRANSACTIONS = new TransactionSupport() {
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
    };

    private final IdempotencyStore store;
    private boolean hasWritten;

    /** The store is pinned or joined. */
    Registry(IdempotencyStore store) {
        this.store = store;
    }

    static Registry ofThisThread(IdempotencyStore store) {
        try {
            return new Registry(store.pinned());
        } catch (RuntimeException e) {
            throw new StoreUnavailableException("The store did not say where it leads: " + e.getMessage(), e);
        }
    }

    /** One and the same object for each database. */
    Object database() {
        return store.unwrap(IdempotencyStore.Location.class)
                .map(Object.class::cast)
                .orElse(store);
    }

    @Nullable
    Entry find(IdempotencyScope scope, IdempotencyKey key) {
        return guard().build().find(scope, key).map(Registry::entryOf).orElse(null);
    }

    /** Returns the entry that stands. */
    Entry putIfAbsent(IdempotencyScope scope, IdempotencyKey key, String text) {
        Duration patience = store.joinsTransaction() ? PATIENCE : Duration.ZERO;
        return putIfAbsent(guard().retention(FOR_GOOD).waitForResult(patience).build(), scope, key, text);
    }

    Entry putIfAbsent(IdempotencyScope scope, IdempotencyKey key, String text, Duration retention) {
        return putIfAbsent(guard().retention(retention).build(), scope, key, text);
    }

    /** Runs the action once what was read and written here can no longer be rolled back, which may be never. */
    void whenDurable(Runnable action) {
        if (store.joinsTransaction() && hasWritten) {
            // Even a commit does not show that no savepoint undid it. The next call's read will.
            return;
        }
        if (store.joinsTransaction() && SpringTransactions.isActive()) {
            // What was read may be an earlier call's, in this very transaction.
            var unused = Participation.current().outcome().thenAccept(committed -> {
                if (committed) {
                    action.run();
                }
            });
        } else {
            action.run();
        }
    }

    private Entry putIfAbsent(IdempotencyGuard guard, IdempotencyScope scope, IdempotencyKey key, String text) {
        PayloadFingerprint fingerprint = PayloadFingerprint.of("onceguard.entry", text);
        // A read first, since a joined claim locks the row until its transaction ends.
        IdempotencyRecord found = guard.find(scope, key).orElse(null);
        if (found != null
                && (found.state() == RecordState.COMPLETED
                        || !found.fingerprint().equals(fingerprint))) {
            return entryOf(found);
        }
        Outcome outcome = guard.begin(scope.withNote(text), key, fingerprint);
        if (outcome instanceof Outcome.Started started) {
            hasWritten = true;
            guard.complete(started.reservation(), ResultCodec.string(), "");
        }
        if (outcome instanceof Outcome.Started || outcome instanceof Outcome.Replay) {
            return new Entry(text, found != null ? found.startedAt() : Instant.now());
        }
        // A transaction may not see the winner's record. The next one does.
        return guard.find(scope, key)
                .map(Registry::entryOf)
                .orElseThrow(() -> new OperationInProgressException(Duration.ofSeconds(1)));
    }

    /** Not derived from the application's, whose listeners are to hear only of its operations. */
    private IdempotencyGuard.Builder guard() {
        return IdempotencyGuard.builder(store).transactions(NO_TRANSACTIONS).maxRunTime(Duration.ZERO);
    }

    private static Entry entryOf(IdempotencyRecord record) {
        return new Entry(record.scope().note().orElse(null), record.startedAt());
    }
}
