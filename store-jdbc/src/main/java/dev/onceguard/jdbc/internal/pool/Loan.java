package dev.onceguard.jdbc.internal.pool;

import dev.onceguard.jdbc.internal.Undo;
import java.sql.Connection;
import java.sql.SQLException;

/** A borrowed connection. Closing the loan gives it back. */
public record Loan(Connection connection, Undo giveBack) implements Undo {

    public interface Check {
        void on(Connection connection) throws SQLException;
    }

    public interface Change {
        Undo on(Connection connection) throws SQLException;
    }

    /** Gives the connection back if the check throws. */
    public Loan checked(Check check) throws SQLException {
        try {
            check.on(connection);
            return this;
        } catch (SQLException | RuntimeException e) {
            try (Undo undo = this) {
                throw e;
            }
        }
    }

    /** Like {@link #checked}, for a change that is undone before the connection goes back. */
    public Loan changed(Change change) throws SQLException {
        Undo[] undo = new Undo[1];
        checked(lent -> undo[0] = change.on(lent));
        return new Loan(connection, () -> {
            try (Undo last = this) {
                undo[0].close();
            }
        });
    }

    @Override
    public void close() throws SQLException {
        giveBack.close();
    }
}
