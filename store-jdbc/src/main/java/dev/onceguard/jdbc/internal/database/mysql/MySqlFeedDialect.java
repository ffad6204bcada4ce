package dev.onceguard.jdbc.internal.database.mysql;

import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.Undo;
import dev.onceguard.jdbc.internal.feed.Column;
import dev.onceguard.jdbc.internal.feed.ColumnType;
import dev.onceguard.jdbc.internal.feed.FeedDialect;
import dev.onceguard.jdbc.internal.feed.JsonDocument;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** MySQL and MariaDB. */
record MySqlFeedDialect(boolean mariaDb) implements FeedDialect {

    private static final int TABLE_ACCESS_DENIED = 1142;
    private static final Pattern LABEL = Pattern.compile("'((?:[^']|'')*+)'");

    @Override
    public String quote(String name) {
        return '`' + name.replace("`", "``") + '`';
    }

    @Override
    public @Nullable ColumnType typeNamed(String name) {
        return switch (name) {
            case "tinytext", "mediumtext", "longtext" -> ColumnType.TEXT;
            case "mediumint", "bit" -> ColumnType.INTEGER;
            case "flag" -> ColumnType.FLAG;
            case "year" -> ColumnType.YEAR;
            case "datetime" -> ColumnType.TIMESTAMP;
            case "tinyblob", "mediumblob", "longblob" -> ColumnType.BYTES;
            default -> ColumnType.named(name);
        };
    }

    @Override
    public boolean cutsTime() {
        return mariaDb;
    }

    @Override
    public String isVisible() {
        return "table_schema = DATABASE()";
    }

    @Override
    public String obstacle() {
        return """
                CASE WHEN table_type LIKE '%VIEW' THEN 'VIEW'
                     WHEN table_type = 'TEMPORARY' THEN 'TEMPORARY'
                     WHEN engine = 'InnoDB' THEN NULL
                     WHEN engine IN ('FEDERATED', 'SPIDER', 'CONNECT') THEN 'REMOTE'
                     WHEN engine IN (SELECT e.engine FROM information_schema.engines e WHERE e.transactions = 'YES') THEN NULL
                     ELSE 'NO_TRANSACTIONS' END""";
    }

    @Override
    public Sql schemaOf(String table) {
        return Sql.of("SELECT DATABASE()");
    }

    /**
     * Triggers are listed only to an account with the TRIGGER privilege, so any other has to assume one. So does an
     * account whose privilege comes from a role or a pattern, or may be revoked for one schema.
     */
    @Override
    public Sql interceptsWrites(String schema, String table) {
        String granted = " WHERE privilege_type = 'TRIGGER'"
                + " AND grantee = CONCAT('''', REPLACE(CURRENT_USER(), '@', '''@'''), '''')";
        return Sql.of(
                "SELECT EXISTS (SELECT 1 FROM information_schema.triggers WHERE event_object_schema = ? AND event_object_table = ?)"
                        + " OR NOT (EXISTS (SELECT 1 FROM information_schema.user_privileges" + granted
                        + (mariaDb ? ")" : " AND NOT @@partial_revokes)")
                        + " OR EXISTS (SELECT 1 FROM information_schema.schema_privileges" + granted
                        + " AND CAST(table_schema AS BINARY) IN (?, ?)))",
                schema,
                table,
                schema,
                schema.replace("_", "\\_"));
    }

    @Override
    public String isGenerated() {
        return "LENGTH(generation_expression) > 0";
    }

    @Override
    public List<String> labels(Connection connection, String schema, String table, String column, String sqlType) {
        return LABEL.matcher(sqlType)
                .results()
                .map(label -> label.group(1).replace("''", "'").replace("\\\\", "\\"))
                .toList();
    }

    /** MariaDB's JSON is a LONGTEXT with a check, which the catalog hides from an account with few privileges. */
    @Override
    public boolean holdsJson(Connection connection, String schema, String table, String column, String sqlType)
            throws SQLException {
        if (!mariaDb || !sqlType.startsWith("longtext")) {
            return false;
        }
        try (Statement statement = connection.createStatement();
                ResultSet definition =
                        statement.executeQuery("SHOW CREATE TABLE " + quote(schema) + "." + quote(table))) {
            return definition.next()
                    && plain(definition.getString(2)).contains(plain("CHECK (json_valid(" + column + "))"));
        } catch (SQLException e) {
            if (e.getErrorCode() != TABLE_ACCESS_DENIED) {
                throw e;
            }
            return false; // Privileges on single columns show no checks, and text is the safe way to compare.
        }
    }

    /** The session's settings decide how names are quoted. */
    private static String plain(String sql) {
        return sql.replace("`", "").replace("\"", "").toLowerCase(Locale.ROOT);
    }

    @Override
    public String placeholder(Column column, @Nullable Object cell) throws SQLException {
        return !mariaDb && cell instanceof JsonDocument json ? JsonNumbers.placeholder(column.name(), json) : "?";
    }

    @Override
    public String typeColumns() {
        return "IF(column_type LIKE 'tinyint(1)%' OR column_type = 'bit(1)', 'flag', data_type),"
                + " CONCAT(column_type, COALESCE(CONCAT(' CHARACTER SET ', character_set_name, ' COLLATE ', collation_name), ''))";
    }

    @Override
    public Optional<Sql> joinToKeys(String table, List<Column> key, List<List<@Nullable Object>> keys) {
        return JsonKeys.join(this, table, key, keys);
    }

    /** A look-up cannot use a hidden index or MariaDB's hash of a long key. */
    @Override
    public String uniqueIndexesQuery() {
        return "SELECT index_name, IF(sub_part IS NULL, column_name, NULL) FROM information_schema.statistics"
                + " WHERE non_unique = 0 AND table_schema = ? AND table_name = ? AND "
                + (mariaDb ? "`ignored` = 'NO' AND index_type <> 'HASH'" : "is_visible = 'YES'");
    }

    @Override
    public String indexDemands() {
        return mariaDb ? ", that is not IGNORED and is short enough to be a B-tree" : ", that is not INVISIBLE";
    }

    @Override
    public Optional<String> returning(String insert, String columns) {
        return mariaDb ? FeedDialect.super.returning(insert, columns) : Optional.empty();
    }

    @Override
    public String select(Column column) {
        String name = quote(column.name());
        return switch (column.type()) {
            case INTEGER, FLAG, YEAR ->
                name + " + 0"; // Drivers read TINYINT(1), BIT and YEAR as other things than numbers.
            case FLOAT -> name + " + 0e0"; // A FLOAT alone is shown to six digits.
            default -> column.type().isTemporal() ? "CAST(" + name + " AS CHAR)" : name;
        };
    }

    /** Given many keys, the optimizer would rather scan the table. */
    @Override
    public String through(String index) {
        return " FORCE INDEX (" + quote(index) + ")";
    }

    /** MySQL cannot return what it inserted. Its snapshot tells a row of this transaction from a rival's instead. */
    @Override
    public Undo prepare(Connection connection, boolean intercepted) throws SQLException {
        int level = intercepted && !mariaDb
                ? Connection.TRANSACTION_REPEATABLE_READ
                : Connection.TRANSACTION_READ_COMMITTED;
        return Undo.isolation(connection, level).and(() -> beStrict(connection));
    }

    /** Outside strict mode a bad value is cut or clamped without an error, and a TIMESTAMP follows the session's zone. */
    private static Undo beStrict(Connection connection) throws SQLException {
        execute(
                connection,
                "SET @onceguard_mode = @@sql_mode, @onceguard_zone = @@time_zone,"
                        + " sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO'), time_zone = '+00:00'");
        return () -> execute(connection, "SET sql_mode = @onceguard_mode, time_zone = @onceguard_zone");
    }

    @Override
    public boolean isDuplicate(SQLException error) {
        return error.getErrorCode() == 1062 || error.getErrorCode() == 1586;
    }

    @Override
    public boolean isBadRow(SQLException error) {
        return switch (error.getErrorCode()) {
            case 1265, 1525 -> true; // Not a value of the column's type.
            case 1267, 1270, 1271, 1300, 1366, 3854, 3988 -> true; // Text that the column's character set lacks.
            case 1364, 1644, 3819 -> true; // Refused for want of a default, by a trigger or by a check.
            case 1153, 1118 -> true; // Too large for a packet or a row.
            default -> MySql.isOverPacketLimit(error) || FeedDialect.super.isBadRow(error);
        };
    }

    private static void execute(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.executeUpdate(sql);
        }
    }
}
