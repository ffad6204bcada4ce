package dev.onceguard.upsert;

import dev.onceguard.jdbc.internal.Product;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.Undo;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.regex.Pattern;

/** MySQL and MariaDB. */
final class InnoDbFlavor implements Flavor {

    private static final Pattern LABEL = Pattern.compile("'((?:[^']|'')*+)'");

    @Override
    public String quote(String name) {
        return '`' + name.replace("`", "``") + '`';
    }

    @Override
    public String tablesQuery() {
        return "SELECT table_schema, table_name, table_schema <=> DATABASE() FROM information_schema.tables";
    }

    @Override
    public boolean hasTransactions(Connection connection, String schema, String table) throws SQLException {
        return Sql.of(
                        "SELECT e.transactions FROM information_schema.tables t JOIN information_schema.engines e USING (engine)"
                                + " WHERE t.table_schema = ? AND t.table_name = ?",
                        schema,
                        table)
                .query(connection, row -> row.getString(1))
                .contains("YES");
    }

    @Override
    public List<String> labels(Connection connection, String schema, String table, String column, String sqlType) {
        return LABEL.matcher(sqlType)
                .results()
                .map(label -> label.group(1).replace("''", "'").replace("\\\\", "\\"))
                .toList();
    }

    @Override
    public String typeColumns() {
        return "data_type, CONCAT(column_type, COALESCE(CONCAT(' CHARACTER SET ', character_set_name, ' COLLATE ', collation_name), ''))";
    }

    @Override
    public boolean takesJson(List<Column> key) {
        return JsonKeys.suit(key);
    }

    @Override
    public String uniqueIndexesQuery() {
        return "SELECT index_name, IF(sub_part IS NULL, column_name, NULL) FROM information_schema.statistics"
                + " WHERE non_unique = 0 AND table_schema = ? AND table_name = ?";
    }

    @Override
    public String select(Column column) {
        String name = quote(column.name());
        return switch (column.type()) {
            case INTEGER, YEAR -> name + " + 0"; // Drivers read TINYINT(1), BIT and YEAR as other things than numbers.
            case FLOAT -> name + " + 0e0"; // A FLOAT alone is shown to six digits.
            default -> column.type().isTemporal() ? "CAST(" + name + " AS CHAR)" : name;
        };
    }

    /** Given many keys, the optimizer would rather scan the table. */
    @Override
    public String through(String index) {
        return " FORCE INDEX (" + quote(index) + ")";
    }

    /** Outside strict mode a bad value is cut or clamped without an error, and a TIMESTAMP follows the session's zone. */
    @Override
    public Undo prepare(Connection connection) throws SQLException {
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
            default -> Product.isOverPacketLimit(error) || Flavor.super.isBadRow(error);
        };
    }

    private static void execute(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.executeUpdate(sql);
        }
    }
}
