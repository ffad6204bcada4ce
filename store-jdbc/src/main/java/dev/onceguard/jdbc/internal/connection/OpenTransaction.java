package dev.onceguard.jdbc.internal.connection;

import java.sql.Connection;
import java.sql.SQLException;

/** A transaction that somebody else has begun on a connection. */
public final class OpenTransaction {

    private OpenTransaction() {}

    /**
     * Undoes its writes, and has the database refuse more until its owner ends it. Closing the connection would also fail
     * the owner's rollback, whose error would then hide the cause.
     */
    public static void abandon(Connection connection) throws SQLException {
        connection.rollback();
        SupportedDatabases.named(connection).refuseWrites(connection);
    }
}
