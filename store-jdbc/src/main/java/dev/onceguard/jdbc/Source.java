package dev.onceguard.jdbc;

import dev.onceguard.jdbc.internal.Undo;
import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;

/** Lends connections of their own. */
interface Source {

    record Loan(Connection connection, Undo giveBack) implements Undo {
        @Override
        public void close() throws SQLException {
            giveBack.close();
        }
    }

    Loan lend() throws SQLException;

    /** Not through Jdbi, whose handle costs more than some of the statements. */
    static Source of(DataSource dataSource) {
        return () -> {
            Connection connection = dataSource.getConnection();
            return new Loan(connection, connection::close);
        };
    }

    /** Not {@code withHandle}, which would join a handle, and so a transaction, that this thread has open. */
    static Source of(Jdbi jdbi) {
        return () -> {
            Handle handle = jdbi.open();
            return new Loan(handle.getConnection(), handle::close);
        };
    }
}
