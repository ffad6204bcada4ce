package dev.onceguard.upsert;

import dev.onceguard.jdbc.internal.Product;
import dev.onceguard.jdbc.internal.Undo;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import javax.sql.DataSource;

/** What differs between databases for an upsert. The defaults are standard SQL. */
interface Flavor {

    static Flavor of(Product product) {
        return switch (product) {
            case MYSQL, MARIADB -> new InnoDbFlavor();
            case POSTGRESQL -> new PostgresFlavor();
            case H2 -> new H2Flavor();
        };
    }

    default String quote(String name) {
        return '"' + name.replace("\"", "\"\"") + '"';
    }

    /** Lists the schema and name of every table, and whether that name alone would find it. */
    String tablesQuery();

    /** Two expressions over information_schema.columns: the name of the type, and its spelling in SQL. */
    default String typeColumns() {
        return "data_type, ''";
    }

    /** Given a schema and a table, lists index and column for each unique index, with a null for a part of a column. */
    String uniqueIndexesQuery();

    default boolean hasTransactions(Connection connection, String schema, String table) throws SQLException {
        return true;
    }

    /** The labels of an enum column, or none if the database itself takes only their exact spelling. */
    default List<String> labels(Connection connection, String schema, String table, String column, String sqlType)
            throws SQLException {
        return List.of();
    }

    default String placeholder(Column column) {
        return "?";
    }

    /** Selects a column so that no driver setting changes what is read. */
    default String select(Column column) {
        String name = quote(column.name());
        if (column.type() == ColumnType.ZONED_TIMESTAMP) {
            return "CAST(" + name + " AT TIME ZONE 'UTC' AS VARCHAR)";
        }
        return column.type().isTemporal() ? "CAST(" + name + " AS VARCHAR)" : name;
    }

    /** Follows a table's name, to have its rows reached through this index. */
    default String through(String index) {
        return "";
    }

    /** Goes before the list of keys in {@code IN (...)}. */
    default String keyListPrefix() {
        return "";
    }

    /** Whether to look many keys up through {@link JsonKeys}. */
    default boolean takesJson(List<Column> key) {
        return false;
    }

    default int keysPerLookup() {
        return Integer.MAX_VALUE;
    }

    /** Makes the session refuse bad values and keep to UTC, until undone. */
    default Undo prepare(Connection connection) throws SQLException {
        return () -> {};
    }

    /** Whether the same work may succeed if it is simply tried again. */
    default boolean isRace(SQLException error) {
        return String.valueOf(error.getSQLState()).startsWith("40");
    }

    default boolean isDuplicate(SQLException error) {
        return "23505".equals(error.getSQLState());
    }

    /** Whether a row's values are to blame, and not the database. */
    default boolean isBadRow(SQLException error) {
        return String.valueOf(error.getSQLState()).matches("2[23].*");
    }

    /** Throws if an error that looks like a bad row's would meet any row. */
    default void ruleOutTheServer(SQLException badRow, DataSource source) throws SQLException {}
}
