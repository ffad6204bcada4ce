package dev.onceguard.spring;

import static java.util.Objects.requireNonNull;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.TransactionSupport;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.store.IdempotencyStore;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.jdbc.datasource.JdbcTransactionObjectSupport;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;
import org.springframework.transaction.NoTransactionException;
import org.springframework.transaction.interceptor.TransactionAspectSupport;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Lets a guard follow the transaction that Spring has bound to the calling thread. */
final class SpringTransactions implements TransactionSupport {

    /** The keys under which a transaction manager may hold the application's connection. */
    private final List<DataSource> sources;

    /** {@code source} is where a SQL store may join a transaction, or null. */
    SpringTransactions(@Nullable DataSource source) {
        this.sources = source == null ? List.of() : List.of(source, withOwnConnections(source));
    }

    /** Spring's proxy hands out the connection of the open transaction, on which the store would commit the caller's work. */
    static DataSource withOwnConnections(DataSource source) {
        try {
            return source.isWrapperFor(TransactionAwareDataSourceProxy.class)
                    ? withOwnConnections(requireNonNull(
                            source.unwrap(TransactionAwareDataSourceProxy.class).getTargetDataSource()))
                    : source;
        } catch (SQLException e) {
            throw new IllegalStateException("The DataSource does not say what it wraps", e);
        }
    }

    /** A read-only transaction has no writes to lose. After the end of one, Spring still calls it active for a while. */
    static boolean isActive() {
        return TransactionSynchronizationManager.isSynchronizationActive()
                && TransactionSynchronizationManager.isActualTransactionActive()
                && !TransactionSynchronizationManager.isCurrentTransactionReadOnly();
    }

    /**
     * JPA sets an entity's version and timestamps only as it writes it, and a result stored before that would lack them. A
     * caller's transaction is left alone, since its entities may be half built.
     */
    static void flushIfOwn() {
        if (isActive()) {
            annotationsTransaction()
                    .filter(status -> status.isNewTransaction() && !status.isRollbackOnly())
                    .ifPresent(DefaultTransactionStatus::flush);
        }
    }

    @Override
    public IdempotencyStore join(IdempotencyStore store) {
        if (!isActive() || !(store instanceof JdbcIdempotencyStore jdbc)) {
            return store;
        }
        for (DataSource source : sources) {
            if (TransactionSynchronizationManager.getResource(source) instanceof ConnectionHolder holder
                    && !isInAutoCommit(holder)) {
                return Participation.current().join(jdbc, holder.getConnection());
            }
        }
        return store;
    }

    @Override
    public @Nullable CompletionStage<Boolean> outcome() {
        return isActive() ? Participation.current().outcome() : null;
    }

    @Override
    public void operationFailed(boolean joined) {
        if (isActive() && (!joined || hasMoreThanConnections())) {
            Participation.current().forbidCommit();
            rollBackQuietly();
        }
    }

    /** A savepoint does not take back JPA's unflushed writes, a queued message, or an event that waits for the commit. */
    private static boolean hasMoreThanConnections() {
        return !TransactionSynchronizationManager.getResourceMap().values().stream()
                        .allMatch(ConnectionHolder.class::isInstance)
                || !TransactionSynchronizationManager.getSynchronizations().stream()
                        .allMatch(Participation.class::isInstance);
    }

    /** So that a checked exception reaches its caller, and is not replaced by that of a forbidden commit. */
    private static void rollBackQuietly() {
        // The commit of any other transaction will throw.
        annotationsTransaction()
                .filter(status -> isCurrent(status.getTransaction()))
                .ifPresent(DefaultTransactionStatus::setRollbackOnly);
    }

    private static Optional<DefaultTransactionStatus> annotationsTransaction() {
        try {
            return TransactionAspectSupport.currentTransactionStatus() instanceof DefaultTransactionStatus status
                            && status.hasTransaction()
                    ? Optional.of(status)
                    : Optional.empty();
        } catch (NoTransactionException e) {
            return Optional.empty();
        }
    }

    /** The innermost annotation's transaction may be suspended, under one that a template began. */
    private static boolean isCurrent(Object transaction) {
        return transaction instanceof JdbcTransactionObjectSupport jdbc
                && jdbc.hasConnectionHolder()
                && TransactionSynchronizationManager.getResourceMap().containsValue(jdbc.getConnectionHolder());
    }

    /** Under another resource's transaction, JdbcTemplate binds a connection that takes no part in it. */
    private static boolean isInAutoCommit(ConnectionHolder holder) {
        try {
            return holder.getConnection().getAutoCommit();
        } catch (SQLException e) {
            throw new StoreUnavailableException("The transaction's connection has failed", e);
        }
    }
}
