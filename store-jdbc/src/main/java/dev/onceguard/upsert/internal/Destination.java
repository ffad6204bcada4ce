package dev.onceguard.upsert.internal;

import dev.onceguard.jdbc.internal.feed.FeedDialect;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where a connection led when a load began. Code of the user's runs between two chunks, and may select another tenant.
 *
 * @param address the JDBC URL without its parameters, whose credentials may be renewed meanwhile
 * @param bareName the table's name if the connection chooses its schema, or null if the user did
 * @param schema what the connection chose, if anything
 */
record Destination(String address, @Nullable String bareName, List<String> schema) {

    static Destination of(Connection connection, FeedDialect dialect, @Nullable String bareName) throws SQLException {
        String address = String.valueOf(connection.getMetaData().getURL()).split("[?;]", 2)[0];
        List<String> schema =
                bareName == null ? List.of() : dialect.schemaOf(bareName).queryTexts(connection);
        return new Destination(address, bareName, schema);
    }
}
