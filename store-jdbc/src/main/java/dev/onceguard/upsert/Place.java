package dev.onceguard.upsert;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Where a connection led when a load began. Code of the user's runs between two chunks, and may select another tenant.
 *
 * @param address the JDBC URL without its parameters, whose credentials may be renewed meanwhile
 * @param bareName the table's name if the connection chooses its schema, or null if the user did
 * @param schema what the connection chose
 */
record Place(
        String address, @Nullable String bareName, @Nullable String schema) {

    static Place of(Connection connection, Flavor flavor, @Nullable String bareName) throws SQLException {
        String address = String.valueOf(connection.getMetaData().getURL()).split("[?;]", 2)[0];
        if (bareName == null) {
            return new Place(address, null, null);
        }
        String schema =
                flavor.schemaOf(bareName).query(connection, row -> Objects.toString(row.getString(1), "")).stream()
                        .findFirst()
                        .orElse("");
        return new Place(address, bareName, schema);
    }

    boolean isReachedBy(Connection connection, Flavor flavor) throws SQLException {
        return equals(of(connection, flavor, bareName));
    }
}
