package dev.onceguard.jdbc.internal.pool;

import dev.onceguard.jdbc.internal.Undo;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Where a connection looks for a table whose name has no schema. */
public record Place(@Nullable String catalog, @Nullable String schema) {

    /** For a connection that holds no work. The question may begin a transaction, which this ends. */
    public static Place of(Connection idle) throws SQLException {
        try (Undo end = idle.getAutoCommit() ? () -> {} : idle::rollback) {
            return new Place(idle.getCatalog(), idle.getSchema());
        }
    }

    public void enter(Connection connection) throws SQLException {
        if (catalog != null) {
            connection.setCatalog(catalog);
        }
        // Setting it would replace a search path that begins with it.
        if (schema != null && !schema.equals(connection.getSchema())) {
            connection.setSchema(schema);
        }
    }
}
