package dev.onceguard.jdbc.internal;

import java.sql.Connection;
import java.sql.SQLException;

/** Puts a connection back as it was. Unlike a finally block, it cannot hide the error that broke the connection. */
public interface Undo extends AutoCloseable {

    interface Change {
        Undo make() throws SQLException;
    }

    static Undo autoCommit(Connection connection, boolean wanted) throws SQLException {
        if (connection.getAutoCommit() == wanted) {
            return () -> {};
        }
        connection.setAutoCommit(wanted);
        return () -> connection.setAutoCommit(!wanted);
    }

    static Undo isolation(Connection connection, int wanted) throws SQLException {
        int usual = connection.getTransactionIsolation();
        if (usual == wanted) {
            return () -> {};
        }
        connection.setTransactionIsolation(wanted);
        return () -> connection.setTransactionIsolation(usual);
    }

    /** Makes another change, and returns what undoes both. If that change fails, this one is undone at once. */
    default Undo and(Change next) throws SQLException {
        try {
            Undo inner = next.make();
            return () -> {
                try (Undo outer = this) {
                    inner.close();
                }
            };
        } catch (SQLException | RuntimeException e) {
            try (Undo undo = this) {
                throw e;
            }
        }
    }

    @Override
    void close() throws SQLException;
}
