package dev.onceguard.spring;

import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.store.IdempotencyStore;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.springframework.core.Ordered;
import org.springframework.transaction.UnexpectedRollbackException;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** The guard's part in one Spring transaction. Spring suspends and drops it with that transaction. */
final class Participation implements TransactionSynchronization {

    private final IdentityHashMap<JdbcIdempotencyStore, IdempotencyStore> joined = new IdentityHashMap<>();
    private final List<CompletableFuture<Boolean>> outcomes = new ArrayList<>();

    /** How many outcomes there were at each of Spring's savepoints. One that is not here is older than them all. */
    private final IdentityHashMap<Object, Integer> savepoints = new IdentityHashMap<>();

    private boolean commitForbidden;

    private Participation() {}

    static Participation current() {
        for (TransactionSynchronization each : TransactionSynchronizationManager.getSynchronizations()) {
            if (each instanceof Participation participation) {
                return participation;
            }
        }
        Participation participation = new Participation();
        TransactionSynchronizationManager.registerSynchronization(participation);
        return participation;
    }

    /** Once for the transaction, so that nested calls know of each other's savepoints. */
    IdempotencyStore join(JdbcIdempotencyStore store, Connection connection) {
        return joined.computeIfAbsent(store, unused -> store.joining(connection));
    }

    CompletableFuture<Boolean> outcome() {
        CompletableFuture<Boolean> outcome = new CompletableFuture<>();
        outcomes.add(outcome);
        return outcome;
    }

    void forbidCommit() {
        commitForbidden = true;
    }

    /** First, so that the record is there by the time that other callbacks tell the world. */
    @Override
    public int getOrder() {
        return Ordered.HIGHEST_PRECEDENCE;
    }

    @Override
    public void savepoint(Object savepoint) {
        savepoints.put(savepoint, outcomes.size());
    }

    @Override
    public void savepointRollback(Object savepoint) {
        List.copyOf(outcomes.subList(savepoints.getOrDefault(savepoint, 0), outcomes.size()))
                .forEach(outcome -> outcome.complete(false));
    }

    @Override
    public void beforeCommit(boolean readOnly) {
        if (commitForbidden) {
            throw new UnexpectedRollbackException(
                    "The transaction was rolled back, because a guarded operation in it failed and may run again");
        }
    }

    /** An unknown status counts as a rollback: a retry then runs with a higher attempt, as after a crash. */
    @Override
    public void afterCompletion(int status) {
        outcomes.forEach(outcome -> outcome.complete(status == STATUS_COMMITTED));
    }
}
