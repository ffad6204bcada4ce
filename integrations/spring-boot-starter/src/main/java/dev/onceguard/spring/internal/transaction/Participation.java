package dev.onceguard.spring.internal.transaction;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.store.IdempotencyStore;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.ResourceHolderSupport;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** The guard's part in one Spring transaction. Spring suspends and drops it with that transaction. */
public final class Participation implements TransactionSynchronization {

    /** Each may end with its own savepoint. Those of one transaction are equal, which is how the guard tells it. */
    private static final class Outcome extends CompletableFuture<Boolean> {
        private final Participation transaction;

        Outcome(Participation transaction) {
            this.transaction = transaction;
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Outcome outcome && transaction.equals(outcome.transaction);
        }

        @Override
        public int hashCode() {
            return transaction.hashCode();
        }
    }

    private record Counts(int outcomes, int marks) {}

    private final IdentityHashMap<IdempotencyStore, IdempotencyStore> joined = new IdentityHashMap<>();
    private final IdentityHashMap<IdempotencyStore, Connection> connections = new IdentityHashMap<>();
    private final IdentityHashMap<IdempotencyStore, IdempotencyStore> inSession = new IdentityHashMap<>();
    private final Commit commit = new Commit();
    private final List<CompletableFuture<Boolean>> outcomes = new ArrayList<>();

    /** One of Spring's savepoints that is not here is older than all outcomes and marks. */
    private final IdentityHashMap<Object, Counts> savepoints = new IdentityHashMap<>();

    /** Joined since the transaction began to complete, and so from a callback after its commit. */
    private @Nullable Connection joinedLate;

    /** Null if its manager is no bean, or does not say. */
    private @Nullable ConnectionHolder own;

    /** Set if this is a transaction of MongoDB's. */
    private @Nullable Object session;

    private boolean commitForbidden;
    private boolean committed;

    private Participation() {}

    public static Participation current() {
        return ifAny().orElseGet(() -> {
            Participation participation = new Participation();
            TransactionSynchronizationManager.registerSynchronization(participation);
            return participation;
        });
    }

    static Optional<Participation> ifAny() {
        for (TransactionSynchronization each : TransactionSynchronizationManager.getSynchronizations()) {
            if (each instanceof Participation participation) {
                return Optional.of(participation);
            }
        }
        return Optional.empty();
    }

    void begins(DefaultTransactionStatus status) {
        own = Commit.holderOf(status);
        session = MongoSessions.of(status.getTransaction());
    }

    boolean hasSessionOf(Object transaction) {
        return session != null && session.equals(MongoSessions.of(transaction));
    }

    /** Empty unless this is a transaction of the store's MongoDB that has yet to end. */
    Optional<IdempotencyStore> joinSession(IdempotencyStore store) {
        return session == null
                ? Optional.empty()
                : store.tryJoining(session).map(fresh -> inSession.computeIfAbsent(store, unused -> fresh));
    }

    boolean isInSession(IdempotencyStore inside) {
        return inSession.containsValue(inside);
    }

    /** Whether a write on this connection would still commit or roll back with this transaction. */
    boolean takesWritesOn(ConnectionHolder holder) {
        return !committed && (own == null || own.equals(holder));
    }

    boolean hasCommitted() {
        return committed;
    }

    /** Null for a transaction that has none, or whose manager is no bean. */
    @Nullable
    ConnectionHolder connection() {
        return own;
    }

    Commit commit() {
        return commit;
    }

    void markCommit(DefaultTransactionStatus status) {
        try {
            commit.mark(status);
        } finally {
            joinedLate = null;
        }
    }

    /** Under a second database's transaction, that of the first stays bound, and a store would join it. */
    boolean isOn(IdempotencyStore inside, ConnectionHolder holder) {
        return holder.getConnection().equals(connections.get(inside));
    }

    /** Once for the transaction, so that nested calls know of each other's savepoints. */
    IdempotencyStore join(IdempotencyStore store, Connection connection) {
        IdempotencyStore inside = joined.computeIfAbsent(
                store, unused -> store.tryJoining(connection).orElse(store));
        if (inside.joinsTransaction()) {
            joinedLate = connection;
            connections.put(inside, connection);
        }
        return inside;
    }

    public CompletableFuture<Boolean> outcome() {
        CompletableFuture<Boolean> outcome = new Outcome(this);
        outcomes.add(outcome);
        return outcome;
    }

    void forbidCommit() {
        commitForbidden = true;
        for (Object resource :
                TransactionSynchronizationManager.getResourceMap().values()) {
            if (resource instanceof ResourceHolderSupport holder) {
                holder.setRollbackOnly();
            }
        }
    }

    /** First, so that the record is there by the time that other callbacks tell the world. */
    @Override
    public int getOrder() {
        return Ordered.HIGHEST_PRECEDENCE;
    }

    @Override
    public void savepoint(Object savepoint) {
        savepoints.put(savepoint, new Counts(outcomes.size(), commit.markCount()));
    }

    @Override
    public void savepointRollback(Object savepoint) {
        Counts kept = savepoints.getOrDefault(savepoint, new Counts(0, 0));
        commit.keepMarks(kept.marks());
        List.copyOf(outcomes.subList(kept.outcomes(), outcomes.size())).forEach(outcome -> outcome.complete(false));
    }

    /** Spring does not roll back after an exception of its own hierarchy, and the pool's reset would then commit. */
    @Override
    public void beforeCommit(boolean readOnly) {
        if (commitForbidden) {
            throw new IllegalStateException(
                    "The transaction was rolled back, because a guarded operation in it failed and may run again");
        }
    }

    @Override
    public void beforeCompletion() {
        joinedLate = null;
    }

    @Override
    public void afterCommit() {
        committed = true;
        commit.markOver();
    }

    /** An unknown status counts as a rollback. The commit's mark stays, and keeps a retry from running. */
    @Override
    public void afterCompletion(int status) {
        try {
            commit.ended(status == STATUS_COMMITTED);
        } finally {
            List.copyOf(outcomes).forEach(outcome -> outcome.complete(status == STATUS_COMMITTED));
        }
        if (joinedLate != null && status == STATUS_COMMITTED) {
            endLateWork(joinedLate);
        }
    }

    /** Spring does not show that a transaction is past its commit, and leaves what follows to the pool's reset. */
    private static void endLateWork(Connection connection) {
        try {
            // An operation that failed has gone back to its savepoint.
            if (!connection.getAutoCommit()) {
                connection.commit();
            }
        } catch (SQLException e) {
            throw new StoreUnavailableException("An operation that ran after the commit was not recorded", e);
        }
    }
}
