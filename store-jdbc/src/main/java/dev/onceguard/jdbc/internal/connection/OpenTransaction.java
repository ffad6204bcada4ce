package dev.onceguard.jdbc.internal.connection;

import dev.onceguard.jdbc.internal.Sql;
import java.sql.Connection;
import java.sql.SQLException;

/** A transaction that somebody else has begun on a connection. */
public final class OpenTransaction {

    private static final String ACTIVE_TRANSACTION = "25001";

    private OpenTransaction() {}

    /** JDBC cannot tell it from a pool that has auto-commit off, but each database refuses something inside one. */
    static boolean isOn(Connection connection) throws SQLException {
        if (connection.getAutoCommit()) {
            return false;
        }
        try {
            switch (connection.getMetaData().getDatabaseProductName()) {
                case "MySQL", "MariaDB" -> Sql.of("SET TRANSACTION READ WRITE").update(connection);
                case "H2" -> {
                    return Sql.of("SELECT COUNT(*) FROM INFORMATION_SCHEMA.SESSIONS"
                                            + " WHERE SESSION_ID = SESSION_ID() AND CONTAINS_UNCOMMITTED")
                                    .queryLong(connection)
                            > 0;
                }
                default -> connection.setReadOnly(connection.isReadOnly());
            }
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
