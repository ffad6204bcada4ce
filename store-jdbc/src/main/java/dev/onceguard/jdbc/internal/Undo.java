package dev.onceguard.jdbc.internal;

import java.sql.SQLException;

/** Puts a connection back as it was. Unlike a finally block, it cannot hide the error that broke the connection. */
public interface Undo extends AutoCloseable {
    @Override
    void close() throws SQLException;
}
