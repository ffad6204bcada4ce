package dev.onceguard.jdbc.internal.connection;

import dev.onceguard.jdbc.internal.Sql;
import java.sql.Connection;
import java.sql.SQLException;

/** A transaction that somebody else has begun on a connection. */
public final class OpenTransaction {

    private static final String ACTIVE_TRANSACTION = "25001";
    private static final int FIRST_USER_OID = 16_384;

    private interface Probe {
        void run() throws SQLException;
    }

    private OpenTransaction() {}

    /**
     * Whether a transaction has touched a table. JDBC cannot tell that from a pool that has auto-commit off, or from a wrapper
     * that has only set the tenant's schema.
     */
    static boolean holdsWork(Connection connection) throws SQLException {
        if (connection.getAutoCommit()) {
            return false;
        }
        return switch (connection.getMetaData().getDatabaseProductName()) {
            case "MySQL", "MariaDB" ->
                isRefusedInside(() -> Sql.of("SET TRANSACTION READ WRITE").update(connection));
            case "PostgreSQL" ->
                hasBegunOnPostgres(connection)
                        && hasRows(
                                connection,
                                "pg_locks WHERE pid = pg_backend_pid() AND locktype <> 'virtualxid'"
                                        + " AND (relation IS NULL OR relation >= " + FIRST_USER_OID + ")");
            case "H2" ->
                hasRows(
                        connection,
                        "INFORMATION_SCHEMA.SESSIONS WHERE SESSION_ID = SESSION_ID() AND CONTAINS_UNCOMMITTED");
            default -> false; // It is about to be refused as unsupported.
        };
    }

    /** The driver knows without asking the server. */
    static boolean hasBegunOnPostgres(Connection connection) throws SQLException {
        return isRefusedInside(() -> connection.setReadOnly(connection.isReadOnly()));
    }

    private static boolean hasRows(Connection connection, String from) throws SQLException {
        return Sql.of("SELECT COUNT(*) FROM " + from).queryLong(connection) > 0;
    }

    private static boolean isRefusedInside(Probe probe) throws SQLException {
        try {
            probe.run();
            return false;
        } catch (SQLException e) {
            if (ACTIVE_TRANSACTION.equals(e.getSQLState())) {
                return true;
            }
            throw e;
        }
    }

    /**
     * Undoes its writes, and has the database refuse more until its owner ends it. Closing the connection would also fail
     * the owner's rollback, whose error would then hide the cause.
     */
    public static void abandon(Connection connection) throws SQLException {
        connection.rollback();
        switch (connection.getMetaData().getDatabaseProductName()) {
            case "MySQL", "MariaDB" -> Sql.of("START TRANSACTION READ ONLY").update(connection);
            case "PostgreSQL" -> Sql.of("SET TRANSACTION READ ONLY").update(connection);
            default -> {} // H2 has no read-only transactions.
        }
    }
}
