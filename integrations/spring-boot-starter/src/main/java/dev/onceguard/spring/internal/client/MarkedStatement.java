package dev.onceguard.spring.internal.client;

import dev.onceguard.spring.internal.transaction.Attempt;
import dev.onceguard.spring.internal.transaction.AutoCommit;
import dev.onceguard.spring.internal.transaction.OuterTransactions;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.DataIntegrityViolationException;
import org.springframework.dao.PessimisticLockingFailureException;
import org.springframework.jdbc.BadSqlGrammarException;
import org.springframework.jdbc.CannotGetJdbcConnectionException;
import org.springframework.jdbc.datasource.DataSourceUtils;
import org.springframework.jdbc.support.SQLExceptionSubclassTranslator;
import org.springframework.jdbc.support.SQLExceptionTranslator;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.function.SingletonSupplier;

/** A SQL statement in {@link AutoCommit}, and what its text and its end say of whether it wrote. */
final class MarkedStatement {

    private static final SQLExceptionTranslator TRANSLATOR = new SQLExceptionSubclassTranslator();

    private final AutoCommit mark;
    private final SqlText sql;
    private boolean hasRun;

    private MarkedStatement(AutoCommit mark, SqlText sql) {
        this.mark = mark;
        this.sql = sql;
    }

    /**
     * Marks a statement that is about to run, or returns null if it needs no mark.
     *
     * @param transaction gives its connection if that is in a transaction, or else null
     * @param sql gives null if the text is not known, and the statement then counts as a write
     */
    static @Nullable MarkedStatement mark(
            String client, Supplier<@Nullable Connection> transaction, Supplier<@Nullable String> sql) {
        SingletonSupplier<SqlText> text = SingletonSupplier.of(() -> {
            String known = sql.get();
            return new SqlText(known == null ? "" : known);
        });
        BooleanSupplier writes = () -> !text.obtain().onlyReads();
        OuterTransactions.refuseWrite(client, transaction, writes);
        AutoCommit mark = AutoCommit.mark(
                client, () -> (transaction.get() == null || Attempt.isPastTransaction()) && writes.getAsBoolean());
        return mark == null ? null : new MarkedStatement(mark, text.obtain());
    }

    /** Another resource's transaction does not count, so it asks the very connection that the statement will get. */
    static @Nullable Connection transactionOn(DataSource source) {
        // Under SUPPORTS or NOT_SUPPORTED, Spring would keep the connection while the mark waits for another.
        if (!TransactionSynchronizationManager.isActualTransactionActive()
                && !TransactionSynchronizationManager.hasResource(source)) {
            return null;
        }
        Connection connection = DataSourceUtils.getConnection(source);
        try {
            return ifInTransaction(connection);
        } finally {
            DataSourceUtils.releaseConnection(connection, source);
        }
    }

    static @Nullable Connection ifInTransaction(Connection connection) {
        try {
            return connection.getAutoCommit() ? null : connection;
        } catch (SQLException e) {
            // The statement will say what is wrong.
            return connection;
        }
    }

    /** From here on, an exception may be that of the application's code, after the write. */
    void mayHaveRun() {
        hasRun = true;
    }

    void wasNotSent() {
        mark.wroteNothing();
    }

    void succeeded(boolean countedNoRows) {
        if (countedNoRows && sql.countsItsWrites()) {
            mark.wroteNothing();
        } else {
            mark.wrote();
        }
    }

    /** Takes the driver's exception, or Spring's translation of it. */
    void failed(Throwable thrown) {
        Throwable failure = thrown instanceof SQLException raw ? TRANSLATOR.translate("", null, raw) : thrown;
        if (failure != null
                && !hasRun
                && (failure instanceof CannotGetJdbcConnectionException || (isRefusal(failure) && sql.isAtomic()))) {
            mark.wroteNothing();
        }
    }

    private static boolean isRefusal(Throwable failure) {
        return (failure instanceof DataIntegrityViolationException
                        || failure instanceof PessimisticLockingFailureException
                        || failure instanceof BadSqlGrammarException)
                && !hasCompleted(failure);
    }

    /** Spring also takes it for a violation when a statement has run, and the driver expected rows of it, or none. */
    private static boolean hasCompleted(Throwable failure) {
        String state = failure.getCause() instanceof SQLException cause ? cause.getSQLState() : null;
        return state != null && (state.startsWith("01") || state.startsWith("02"));
    }
}
