package dev.onceguard.jdbc;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.Undo;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jdbi.v3.core.ConnectionException;
import org.jspecify.annotations.Nullable;

/** The way to the store's table: connections of its own, the dialect, retries, and errors that say what to do. */
final class Connections {

    interface Work<T> {
        T on(Connection connection, Dialect dialect) throws SQLException;
    }

    private static final int MAX_TRIES = 20;
    private static final long LONGEST_PAUSE_MICROS = 50_000;

    private final Source source;
    private final TableName table;

    /** Found on first use, so that an application can start while its database is down. */
    private volatile @Nullable Dialect dialect;

    Connections(Source source, TableName table) {
        this.source = source;
        this.table = table;
    }

    /** Every statement of the store is safe to send twice, so work is simply run again after a race or a lost reply. */
    <T> T run(Work<T> work) {
        boolean reconnected = false;
        for (int tries = 1; ; tries++) {
            try (Source.Loan loan = borrow()) {
                return discardingIfReadOnly(loan.connection(), work);
            } catch (SQLException e) {
                Fault fault = classify(e);
                if ((fault == Fault.CONNECTION_LOST || fault == Fault.READ_ONLY) && !reconnected) {
                    reconnected = true;
                } else if (fault == Fault.CONFLICT && tries < MAX_TRIES) {
                    long micros = ThreadLocalRandom.current().nextLong(Math.min(200L << tries, LONGEST_PAUSE_MICROS));
                    LockSupport.parkNanos(TimeUnit.MICROSECONDS.toNanos(micros));
                } else {
                    throw explain(e);
                }
            }
        }
    }

    /** Runs work in a transaction of the caller's, which only the caller can retry. */
    <T> T runIn(Connection connection, Work<T> work) {
        try {
            return work.on(connection, dialect(connection));
        } catch (SQLException e) {
            throw explain(e);
        }
    }

    private Source.Loan borrow() {
        try {
            return source.lend();
        } catch (SQLException | ConnectionException e) {
            throw new StoreUnavailableException("No connection to the database could be had: " + e.getMessage(), e);
        }
    }

    /** A pool would keep a connection to a demoted primary until its lifetime ends, since it still answers a ping. */
    private <T> T discardingIfReadOnly(Connection connection, Work<T> work) throws SQLException {
        try {
            return inAutoCommit(connection, work);
        } catch (SQLException e) {
            if (classify(e) == Fault.READ_ONLY) {
                try {
                    connection.abort(Runnable::run);
                    // It is by a failing call that the pool learns of it.
                    Sql.of("SELECT 1").queryLong(connection);
                } catch (SQLException expected) {
                    e.addSuppressed(expected);
                }
            }
            throw e;
        }
    }

    /** Each statement commits by itself, so a process that pauses between two of them holds no lock. */
    private <T> T inAutoCommit(Connection connection, Work<T> work) throws SQLException {
        if (connection.getAutoCommit()) {
            return work.on(connection, dialect(connection));
        }
        connection.setAutoCommit(true);
        try (Undo undo = () -> connection.setAutoCommit(false)) {
            return work.on(connection, dialect(connection));
        }
    }

    private Dialect dialect(Connection connection) throws SQLException {
        Dialect known = dialect;
        if (known == null) {
            known = Dialect.detect(connection, table);
            dialect = known;
        }
        return known;
    }

    private Fault classify(SQLException error) {
        Dialect known = dialect;
        return known == null ? Fault.OTHER : known.classify(error);
    }

    private StoreUnavailableException explain(SQLException error) {
        Fault fault = classify(error);
        String state = String.valueOf(error.getSQLState());
        // Errors about values, constraints and locked rows may quote the row, with its key and result.
        boolean mayQuoteRow = fault == Fault.CONFLICT || fault == Fault.LOCK_TIMEOUT || state.matches("2[23].*");
        SQLException cause = mayQuoteRow ? withoutMessage(error) : error;
        String message = switch (fault) {
            case MISSING_TABLE ->
                "The table " + table + " does not exist. Call JdbcIdempotencyStore.migrate() at start-up, or apply"
                        + " the script in the jar's META-INF/onceguard with your migration tool.";
            case CONFLICT ->
                "The database aborted the transaction in favour of another. A retry of the whole transaction is safe.";
            case LOCK_TIMEOUT -> "A statement on " + table + " gave up waiting for another transaction's lock.";
            default -> "A statement on " + table + " failed with SQL state " + state + ": " + cause.getMessage();
        };
        return new StoreUnavailableException(message, cause);
    }

    private static SQLException withoutMessage(SQLException error) {
        SQLException standIn = new SQLException(
                "error " + error.getErrorCode() + ", whose text is withheld because it may quote a record",
                error.getSQLState(),
                error.getErrorCode());
        standIn.setStackTrace(error.getStackTrace());
        return standIn;
    }
}
