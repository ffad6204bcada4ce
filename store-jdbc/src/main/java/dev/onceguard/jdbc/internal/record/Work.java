package dev.onceguard.jdbc.internal.record;

import java.sql.Connection;
import java.sql.SQLException;

/** What the store does on one connection. */
public interface Work<T> {

    interface Runner {
        <T> T run(Work<T> work);
    }

    T on(Connection connection, StoreDialect dialect) throws SQLException;
}
