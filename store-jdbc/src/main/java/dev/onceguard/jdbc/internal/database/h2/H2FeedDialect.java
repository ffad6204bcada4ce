package dev.onceguard.jdbc.internal.database.h2;

import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.feed.Column;
import dev.onceguard.jdbc.internal.feed.ColumnType;
import dev.onceguard.jdbc.internal.feed.FeedDialect;
import dev.onceguard.jdbc.internal.feed.JsonDocument;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** H2. */
final class H2FeedDialect implements FeedDialect {

    @Override
    public @Nullable ColumnType typeNamed(String name) {
        return name.equals("varchar_ignorecase") ? ColumnType.TEXT : ColumnType.named(name);
    }

    @Override
    public String isVisible() {
        return "table_schema = CURRENT_SCHEMA";
    }

    @Override
    public String obstacle() {
        return """
                CASE WHEN table_type LIKE '%VIEW' THEN 'VIEW'
                     WHEN storage_type = 'TABLE LINK' THEN 'REMOTE'
                     WHEN table_type LIKE '%TEMPORARY' THEN 'TEMPORARY' END""";
    }

    @Override
    public Sql schemaOf(String table) {
        return Sql.of("SELECT CURRENT_SCHEMA");
    }

    @Override
    public Sql interceptsWrites(String schema, String table) {
        return Sql.of("""
                SELECT TRUE FROM information_schema.triggers WHERE event_object_schema = ?1 AND event_object_table = ?2
                UNION SELECT TRUE FROM information_schema.columns WHERE table_schema = ?1 AND table_name = ?2
                AND default_on_null""", schema, table);
    }

    @Override
    public Optional<String> returning(String insert, String columns) {
        return Optional.of("SELECT " + columns + " FROM FINAL TABLE (" + insert + ")");
    }

    @Override
    public String uniqueIndexesQuery() {
        return "SELECT index_name, column_name FROM information_schema.index_columns"
                + " WHERE is_unique AND table_schema = ? AND table_name = ?";
    }

    @Override
    public List<String> labels(Connection connection, String schema, String table, String column, String sqlType)
            throws SQLException {
        return Sql.of(
                        "SELECT value_name FROM information_schema.enum_values JOIN information_schema.columns"
                                + " ON object_schema = table_schema AND object_name = table_name AND enum_identifier = dtd_identifier"
                                + " WHERE table_schema = ? AND table_name = ? AND column_name = ?",
                        schema,
                        table,
                        column)
                .queryTexts(connection);
    }

    /** Plain text would be stored as one JSON string. */
    @Override
    public String placeholder(Column column, @Nullable Object cell) {
        return cell instanceof JsonDocument ? "? FORMAT JSON" : "?";
    }

    /** A list of keys may scan the table, and an embedded database has no round trip to save. */
    @Override
    public int keysPerLookup() {
        return 1;
    }

    /** Also a lock timeout, which is only two seconds by default, and a row that changed meanwhile. */
    @Override
    public boolean isRace(SQLException error) {
        return FeedDialect.super.isRace(error) || error.getErrorCode() == 50200 || error.getErrorCode() == 90131;
    }
}
