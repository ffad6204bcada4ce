package dev.onceguard.upsert;

import static java.util.Objects.requireNonNullElse;

import dev.onceguard.jdbc.internal.Product;
import dev.onceguard.jdbc.internal.Sql;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** Looks the user's table up in the database's catalog, and refuses one that cannot keep the promise. */
final class Catalog {

    private record Listed(String schema, String name, boolean visible) {}

    private record Described(String name, String typeName, Optional<Column> column) {}

    private final Connection connection;
    private final Product product;
    private final Flavor flavor;

    Catalog(Connection connection) throws SQLException {
        this.connection = connection;
        this.product = Product.detect(connection);
        this.flavor = Flavor.of(product);
    }

    /** {@code names} begins with the {@code keySize} columns of the key. */
    Table describe(String tableName, List<String> names, int keySize, int versionIndex) throws SQLException {
        Listed table = findTable(tableName);
        List<Described> all = Sql.of(
                        "SELECT column_name, " + flavor.typeColumns()
                                + ", COALESCE(character_maximum_length, numeric_precision), numeric_scale, datetime_precision, is_nullable"
                                + " FROM information_schema.columns WHERE table_schema = ? AND table_name = ?",
                        table.schema(),
                        table.name())
                .query(connection, row -> readColumn(table, row));
        List<Column> columns = new ArrayList<>();
        for (String name : names) {
            Described found = match(name, all, Described::name)
                    .orElseThrow(
                            () -> new IllegalArgumentException("The table " + tableName + " has no column " + name));
            Column column = found.column()
                    .orElseThrow(() -> new IllegalArgumentException("The column " + name + " has the type "
                            + found.typeName() + ", whose values cannot be compared exactly"));
            if (columns.contains(column)) {
                throw new IllegalArgumentException("The column " + name + " is named twice");
            }
            columns.add(column);
        }
        if (versionIndex >= 0 && !columns.get(versionIndex).type().canBeVersion()) {
            throw new IllegalArgumentException(
                    "The version column " + names.get(versionIndex) + " must hold a number, a date or a time");
        }
        String index = findIndex(table, columns.subList(0, keySize))
                .orElseThrow(() -> new IllegalArgumentException("The table " + tableName
                        + " has no unique index on exactly (" + String.join(", ", names.subList(0, keySize))
                        + "), so a race could insert a key twice. Add one, on whole columns and for all rows."));
        if (!flavor.hasTransactions(connection, table.schema(), table.name())) {
            throw new IllegalArgumentException(
                    "The table " + tableName
                            + " has no transactions, so a chunk with a bad row would be half written. Give it ENGINE = InnoDB.");
        }
        boolean emptyIsNull = Sql.of("SELECT '' IS NULL")
                .query(connection, row -> row.getBoolean(1))
                .get(0);
        return new Table(
                flavor,
                flavor.quote(table.schema()) + "." + flavor.quote(table.name()),
                index,
                columns,
                keySize,
                versionIndex,
                emptyIsNull);
    }

    private Listed findTable(String name) throws SQLException {
        List<Listed> tables = Sql.of(flavor.tablesQuery())
                .query(connection, row -> new Listed(row.getString(1), row.getString(2), row.getBoolean(3)));
        return match(name, tables.stream().filter(Listed::visible).toList(), Listed::name)
                .or(() -> match(name, tables, table -> table.schema() + "." + table.name()))
                .orElseThrow(() -> new IllegalArgumentException("The table " + name + " does not exist"));
    }

    /** Databases fold unquoted names to different cases, so another case will do unless it is ambiguous. */
    private static <T> Optional<T> match(String name, List<T> candidates, Function<T, String> nameOf) {
        List<T> alike = candidates.stream()
                .filter(candidate -> nameOf.apply(candidate).equalsIgnoreCase(name))
                .toList();
        return alike.size() == 1
                ? Optional.of(alike.get(0))
                : alike.stream()
                        .filter(candidate -> nameOf.apply(candidate).equals(name))
                        .findFirst();
    }

    private Described readColumn(Listed table, ResultSet row) throws SQLException {
        String name = row.getString(1);
        String typeName = row.getString(2);
        ColumnType type = ColumnType.named(typeName).orElse(null);
        if (type == null) {
            return new Described(name, typeName, Optional.empty());
        }
        String sqlType = row.getString(3);
        long length = numberOr(-1, row, 4);
        int scale = type == ColumnType.INTEGER || type == ColumnType.YEAR
                ? 0
                : (int) numberOr(Column.ALL_DIGITS, row, type.isTemporal() ? 6 : 5);
        if (product == Product.POSTGRESQL && scale >= 1024 && scale < 2048) {
            scale -= 2048; // The catalog shows a negative scale as eleven unsigned bits.
        }
        boolean nullable = row.getString(7).equals("YES");
        List<String> labels = type == ColumnType.ENUM
                ? flavor.labels(connection, table.schema(), table.name(), name, sqlType)
                : List.of();
        return new Described(
                name,
                typeName,
                Optional.of(
                        new Column(name, type, length, scale, nullable, product == Product.MARIADB, sqlType, labels)));
    }

    private static long numberOr(long none, ResultSet row, int index) throws SQLException {
        long number = row.getLong(index);
        return row.wasNull() ? none : number;
    }

    private Optional<String> findIndex(Listed table, List<Column> key) throws SQLException {
        Map<String, Set<String>> indexes = new LinkedHashMap<>();
        Sql.of(flavor.uniqueIndexesQuery(), table.schema(), table.name())
                .query(connection, row -> Map.entry(row.getString(1), requireNonNullElse(row.getString(2), "")))
                .forEach(part -> indexes.computeIfAbsent(part.getKey(), unused -> new HashSet<>())
                        .add(part.getValue()));
        Set<String> wanted = Set.copyOf(key.stream().map(Column::name).toList());
        return indexes.entrySet().stream()
                .filter(index -> index.getValue().equals(wanted))
                .map(Map.Entry::getKey)
                .findFirst();
    }
}
