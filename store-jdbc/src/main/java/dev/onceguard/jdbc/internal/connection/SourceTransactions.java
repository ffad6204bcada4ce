package dev.onceguard.jdbc.internal.connection;

import dev.onceguard.TransactionSupport;
import dev.onceguard.store.IdempotencyStore;
import java.sql.SQLException;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.extension.HandleSupplier;
import org.jdbi.v3.core.transaction.TransactionException;
import org.jspecify.annotations.Nullable;

/** The transactions that show through a store's source: its Jdbi's, which it follows, and Spring's, which takes the starter. */
public final class SourceTransactions implements TransactionSupport {

    /** The guard's part in one of Jdbi's transactions. */
    private static final class Part {
        /** Once for the transaction, so that nested calls know of each other's savepoints. */
        final IdentityHashMap<IdempotencyStore, IdempotencyStore> joined = new IdentityHashMap<>();

        final CompletableFuture<Boolean> outcome = new CompletableFuture<>();
        boolean abandoned;
    }

    private final Source source;
    private final Map<Handle, Part> parts = Collections.synchronizedMap(new WeakHashMap<>());

    public SourceTransactions(Source source) {
        this.source = source;
        source.jdbi().ifPresent(OpenHandles::watch);
    }

    public boolean canShowAny() {
        return source.jdbi().isPresent() || Spring.managesTransactions();
    }

    /** Whether the calling thread is in a transaction, of Jdbi's or Spring's, on this source. */
    public boolean isOpen() {
        return handle().isPresent()
                || source.dataSource().filter(Spring::isInTransactionOn).isPresent();
    }

    @Override
    public IdempotencyStore join(IdempotencyStore store) {
        if (Spring.isInTransaction()) {
            throw notFollowed(
                    "a transaction of Spring's",
                    "Add onceguard-spring-boot-starter, or call guard.using(store.joining(connection)).");
        }
        Optional<Handle> followed = handle();
        if (followed.isEmpty()
                && !isSprings()
                && source.jdbi().filter(OpenHandles::anyInTransaction).isPresent()) {
            throw notFollowed(
                    "a transaction on a handle from jdbi.open(), or on a pool with auto-commit off,",
                    "Call guard.using(store.joining(handle.getConnection())) and commit, or make the call outside the handle.");
        }
        return followed.map(handle -> partIn(handle)
                        .joined
                        .computeIfAbsent(
                                store,
                                own -> own.tryJoining(handle.getConnection()).orElse(own)))
                .orElse(store);
    }

    private static IllegalStateException notFollowed(String transaction, String remedy) {
        return new IllegalStateException("The operation did not run: it was called in " + transaction
                + " that the guard does not follow, so a rollback would be replayed as a success. " + remedy);
    }

    @Override
    public @Nullable CompletionStage<Boolean> outcome() {
        return handle().map(handle -> partIn(handle).outcome).orElse(null);
    }

    /** Jdbi cannot mark a transaction, so it is undone here, and its commit throws. */
    @Override
    public void operationFailed(boolean joined) {
        if (!joined) {
            handle().ifPresent(this::abandon);
        }
    }

    private void abandon(Handle handle) {
        partIn(handle).abandoned = true;
        try {
            SupportedDatabases.named(handle.getConnection()).abandon(handle.getConnection());
        } catch (SQLException e) {
            // A connection that cannot roll back cannot commit either.
        }
    }

    private Optional<Handle> handle() {
        return source.jdbi()
                .map(jdbi -> jdbi.getHandleScope().get())
                .map(HandleSupplier::getHandle)
                // The end of any other would pass Jdbi by.
                .filter(handle -> handle.isInTransaction() && !OpenHandles.cameManual(handle) && !isSprings());
    }

    private boolean isSprings() {
        return source.lendsSpringsTransactions() && Spring.hasTransactionBound();
    }

    private Part partIn(Handle handle) {
        return parts.computeIfAbsent(handle, unused -> {
            Part part = new Part();
            handle.afterRollback(() -> end(handle, part, false));
            handle.afterCommit(() -> {
                end(handle, part, !part.abandoned);
                if (part.abandoned) {
                    throw new TransactionException(
                            "The transaction was rolled back, because a guarded operation in it failed and may run again");
                }
            });
            return part;
        });
    }

    private void end(Handle handle, Part part, boolean committed) {
        parts.remove(handle);
        part.outcome.complete(committed);
    }
}
