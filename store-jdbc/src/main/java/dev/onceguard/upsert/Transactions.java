package dev.onceguard.upsert;

import dev.onceguard.jdbc.internal.Undo;
import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;

/** The one place where an upsert borrows a connection, begins and commits. It does so on the caller's thread. */
final class Transactions {

    interface Work<T> {
        T on(Connection connection) throws SQLException;
    }

    static final String TENANT_REMEDY =
            "If the source picks its database by thread, select a tenant first. For build(), any tenant will do.";

    private final DataSource source;

    Transactions(DataSource source) {
        this.source = source;
    }

    /** Runs queries that need no transaction, and leaves none open. */
    <T> T read(Work<T> work) throws SQLException {
        try (Connection connection = borrow()) {
            return connection.getAutoCommit() ? work.on(connection) : commitOrRollBack(connection, work);
        }
    }

    /** Runs the work in a transaction of its own, with the settings that a load of this table needs. */
    <T> T write(Table table, Work<T> work) throws SQLException {
        try (Connection connection = borrow();
                Undo session = table.flavor().prepare(connection, table.intercepted());
                Undo autoCommit = begin(connection)) {
            return commitOrRollBack(connection, begun -> {
                table.flavor().prepareTransaction(begun);
                return work.on(begun);
            });
        }
    }

    private Connection borrow() throws SQLException {
        try {
            return source.getConnection();
        } catch (RuntimeException e) {
            // This is how a routing source says that it has no route.
            throw new SQLException("The source gave no connection. " + TENANT_REMEDY + " It threw " + e, e);
        }
    }

    private static Undo begin(Connection connection) throws SQLException {
        if (!connection.getAutoCommit()) {
            return () -> {};
        }
        connection.setAutoCommit(false);
        return () -> connection.setAutoCommit(true);
    }

    private static <T> T commitOrRollBack(Connection connection, Work<T> work) throws SQLException {
        try {
            T result = work.on(connection);
            connection.commit();
            return result;
        } catch (SQLException | RuntimeException | Error e) {
            try (Undo rollBack = connection::rollback) {
                throw e;
            }
        }
    }
}
