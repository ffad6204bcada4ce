package dev.onceguard.jdbc.internal.feed;

import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.Undo;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What differs between databases for an upsert. The defaults are standard SQL. */
public interface FeedDialect {

    default String quote(String name) {
        return '"' + name.replace("\"", "\"\"") + '"';
    }

    /** What follows FROM to list tables and their like, with the columns table_schema and table_name. */
    default String tables() {
        return "information_schema.tables";
    }

    /** A condition over {@link #tables}: that the name alone would find this one. */
    String isVisible();

    /** An expression over {@link #tables}: the name of an {@link Obstacle}, or null. */
    String obstacle();

    /** Asks in which schema the connection would look for, or find, a table of this name. */
    Sql schemaOf(String table);

    /** Asks whether a trigger or its like may come between a statement and what is stored. */
    Sql interceptsWrites(String schema, String table);

    /** Like {@link #tables}, for their columns as the standard's view describes them. */
    default String columns() {
        return "information_schema.columns";
    }

    /** A condition over {@link #columns}: that the column takes no value. */
    default String isGenerated() {
        return "is_generated = 'ALWAYS' OR identity_generation = 'ALWAYS'";
    }

    /**
     * Two expressions over {@link #columns}: the name of the type, and its spelling in SQL. An array is named by
     * its element, with any length and scale, as in {@code numeric(8,2)[]}.
     */
    default String typeColumns() {
        return "data_type, ''";
    }

    /** Takes a name in lower case. It ends with {@link ColumnType#named}, which has those that databases share. */
    @Nullable
    ColumnType typeNamed(String name);

    /** The digits after the point, given what the catalog shows. */
    default int scale(int shown) {
        return shown;
    }

    /** See {@link Column#cutsTime}. */
    default boolean cutsTime() {
        return false;
    }

    /** Given a schema and a table, lists index and column for each unique index, with a null for a part of a column. */
    String uniqueIndexesQuery();

    /** What else {@link #uniqueIndexesQuery} asks of an index, as the end of a sentence. */
    default String indexDemands() {
        return "";
    }

    /** The labels of an enum column, or none if the database itself takes only their exact spelling. */
    default List<String> labels(Connection connection, String schema, String table, String column, String sqlType)
            throws SQLException {
        return List.of();
    }

    /** Whether a column that the catalog shows as text is the database's way to hold JSON. */
    default boolean holdsJson(Connection connection, String schema, String table, String column, String sqlType)
            throws SQLException {
        return false;
    }

    /** An expression with one parameter, for this cell. It throws as for a bad row if the cell would not be kept. */
    default String placeholder(Column column, @Nullable Object cell) throws SQLException {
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

    /** What follows FROM to find these keys' rows, where that is faster than a list of them. The table is ready for SQL. */
    default Optional<Sql> joinToKeys(String table, List<Column> key, List<List<@Nullable Object>> keys) {
        return Optional.empty();
    }

    /** Ends a SELECT so that it locks its rows. */
    default String forUpdate() {
        return " FOR UPDATE";
    }

    default int keysPerLookup() {
        return Integer.MAX_VALUE;
    }

    /** Turns an INSERT into a query for these columns of its rows. Where none can, see {@link #prepare}. */
    default Optional<String> returning(String insert, String columns) {
        return Optional.of(insert + " RETURNING " + columns);
    }

    /**
     * Makes the session refuse bad values, keep to UTC and read what is committed, until undone. Below that level a row
     * could seem to be there that is never committed. Above it, look-ups may lock gaps.
     *
     * @param intercepted whether rows will be read back. Without {@link #returning}, that must not see a rival's.
     */
    default Undo prepare(Connection connection, boolean intercepted) throws SQLException {
        return Undo.isolation(connection, Connection.TRANSACTION_READ_COMMITTED);
    }

    /** Does that part of {@link #prepare} which ends with the transaction that has just begun. */
    default void prepareTransaction(Connection connection) throws SQLException {}

    /** Runs the checks and triggers that would wait for the commit. */
    default void runDeferred(Connection connection) throws SQLException {}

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

    /** A query that fails if this error, which looks like a bad row's, would meet any row. */
    default Optional<Sql> serverProbe(SQLException badRow) {
        return Optional.empty();
    }
}
