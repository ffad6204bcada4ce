package dev.onceguard.jdbc.internal.pool;

import dev.onceguard.jdbc.internal.Undo;
import java.sql.Connection;
import java.sql.SQLException;

/** A borrowed connection. Closing the loan gives it back. */
public record Loan(Connection connection, Undo giveBack) implements Undo {

    public interface Check {
        void on(Connection connection) throws SQLException;
    }

    /** Gives the connection back if the check throws. */
    public Loan checked(Check check) throws SQLException {
        return new Loan(connection, and(() -> {
            check.on(connection);
            return () -> {};
        }));
    }

    @Override
    public void close() throws SQLException {
        giveBack.close();
    }
}
