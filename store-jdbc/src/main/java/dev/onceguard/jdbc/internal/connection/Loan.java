package dev.onceguard.jdbc.internal.connection;

import dev.onceguard.jdbc.internal.Undo;
import java.sql.Connection;
import java.sql.SQLException;

/** A borrowed connection. Closing the loan gives it back. */
public record Loan(Connection connection, Undo giveBack) implements Undo {

    interface Check {
        void on(Connection connection) throws SQLException;
    }

    /** Gives the connection back if the check throws. */
    Loan checked(Check check) throws SQLException {
        try {
            check.on(connection);
            return this;
        } catch (SQLException | RuntimeException e) {
            try (Undo undo = this) {
                throw e;
            }
        }
    }

    @Override
    public void close() throws SQLException {
        giveBack.close();
    }
}
