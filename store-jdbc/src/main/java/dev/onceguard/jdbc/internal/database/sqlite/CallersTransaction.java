package dev.onceguard.jdbc.internal.database.sqlite;

import dev.onceguard.internal.CompletingTransaction;
import java.sql.Connection;
import java.sql.SQLException;

/** Asks SQLite whether a transaction is open, without taking a lock. The driver only knows what it was told. */
final class CallersTransaction {

    /** One name for all, so that a release reaches only the latest, and undoes no other. */
    private static final String MARK = "SAVEPOINT onceguard_completed";

    private CallersTransaction() {}

    /** After a full disk, a trigger's rollback or a BEGIN that found the file locked, each statement commits by itself. */
    static void requireOpen(Connection connection) throws SQLException {
        if (succeeds(connection, "BEGIN")) {
            Pragmas.execute(connection, "ROLLBACK");
            throw new SQLException(
                    "SQLite has rolled this transaction back after an error, or never began it. Retry it on a new connection.",
                    "25000");
        }
    }

    /** A savepoint ends with its transaction, whatever the connection does next. */
    static CompletingTransaction watch(Connection connection) throws SQLException {
        Pragmas.execute(connection, MARK);
        return () -> !(succeeds(connection, "RELEASE " + MARK) && succeeds(connection, MARK));
    }

    private static boolean succeeds(Connection connection, String sql) {
        try {
            Pragmas.execute(connection, sql);
            return true;
        } catch (SQLException e) {
            return false;
        }
    }
}
