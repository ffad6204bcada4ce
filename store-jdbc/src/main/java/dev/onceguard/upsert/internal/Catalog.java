package dev.onceguard.upsert.internal;

import static java.util.Objects.requireNonNullElse;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.connection.SupportedDatabases;
import dev.onceguard.jdbc.internal.database.Database;
import dev.onceguard.jdbc.internal.feed.Column;
import dev.onceguard.jdbc.internal.feed.ColumnType;
import dev.onceguard.jdbc.internal.feed.FeedDialect;
import dev.onceguard.upsert.internal.TableLookup.Found;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Looks the user's table up in the database's catalog, and refuses one that cannot keep the promise. */
final class Catalog {

    static final String TENANT_REMEDY =
            "If the source picks its database by thread, select a tenant first. For build(), any tenant will do.";

    private static final Pattern SIZE = Pattern.compile("\\((\\d+)(?:,(-?\\d+))?\\)");

    private record Described(String name, String typeName, boolean generated, Optional<Column> column) {}

    private final Connection connection;
    private final FeedDialect dialect;

    Catalog(Connection connection) throws SQLException {
        this.connection = connection;
        Database database = SupportedDatabases.detect(connection);
        this.dialect = database.feedDialect()
                .orElseThrow(() -> new StoreUnavailableException(
                        "Onceguard keeps records in " + database.name() + ", but cannot load feeds into it.", null));
    }

    /** Throws {@link UnfitTableException} if the table, as this connection finds it, cannot be loaded exactly. */
    Table describe(Mapping mapping) throws SQLException {
        Found table = new TableLookup(connection, dialect)
                .find(mapping.table())
                .orElseThrow(() ->
                        new UnfitTableException("The table " + mapping.table() + " does not exist. " + TENANT_REMEDY));
        if (table.obstacle() != null) {
            throw new UnfitTableException(table.obstacle().messageFor(mapping.table()));
        }
        List<Column> columns = findColumns(table, mapping);
        int keySize = mapping.keySize();
        String index = findIndex(table, columns.subList(0, keySize))
                .orElseThrow(() -> new UnfitTableException("The table " + mapping.table()
                        + " has no unique index on exactly ("
                        + String.join(", ", mapping.columns().subList(0, keySize))
                        + "), so a race could insert a key twice. Add one, on whole columns and for all rows"
                        + dialect.indexDemands() + "."));
        return new Table(
                dialect,
                Destination.of(connection, dialect, table.bare() ? table.name() : null),
                dialect.quote(table.schema()) + "." + dialect.quote(table.name()),
                index,
                columns,
                keySize,
                mapping.versionIndex(),
                mapping.comparedSize(),
                mapping.updatedSize(),
                table.emptyIsNull(),
                dialect.interceptsWrites(table.schema(), table.name())
                        .query(connection, row -> row.getBoolean(1))
                        .contains(true));
    }

    private List<Column> findColumns(Found table, Mapping mapping) throws SQLException {
        List<Described> all = Sql.of(
                        "SELECT column_name, " + dialect.typeColumns()
                                + ", COALESCE(character_maximum_length, numeric_precision), numeric_scale, datetime_precision, is_nullable, "
                                + dialect.isGenerated()
                                + " FROM " + dialect.columns() + " WHERE table_schema = ? AND table_name = ?",
                        table.schema(),
                        table.name())
                .query(connection, row -> readColumn(table, row));
        List<Column> columns = new ArrayList<>();
        for (String name : mapping.columns()) {
            Described found = TableLookup.match(name, all, Described::name)
                    .orElseThrow(
                            () -> new UnfitTableException("The table " + mapping.table() + " has no column " + name));
            Column column = found.column()
                    .orElseThrow(() -> new UnfitTableException("The column " + name + " has the type "
                            + found.typeName() + ", whose values cannot be compared exactly"));
            if (found.generated()) {
                throw new UnfitTableException(
                        "The column " + name + " is generated, so it takes no value. Leave it out of the upsert.");
            }
            if (columns.contains(column)) {
                throw new UnfitTableException("The column " + name + " is named twice");
            }
            if (columns.size() < mapping.keySize() && !column.type().canBeKey()) {
                throw new UnfitTableException("The column " + name + " holds JSON or an array, so it cannot be part of"
                        + " the key. Give what identifies a row a column of its own.");
            }
            if (columns.size() == mapping.versionIndex() && !column.type().canBeVersion()) {
                throw new UnfitTableException("The version column " + name + " must hold a number, a date or a time");
            }
            columns.add(column);
        }
        return columns;
    }

    private Described readColumn(Found table, ResultSet row) throws SQLException {
        String name = row.getString(1);
        String typeName = row.getString(2);
        boolean generated = row.getBoolean(8);
        String sqlType = row.getString(3);
        boolean nullable = row.getString(7).equals("YES");
        if (typeName.endsWith("[]")) {
            Optional<Column> array = elementOf(name, typeName.substring(0, typeName.length() - 2))
                    .map(element ->
                            new Column(name, ColumnType.ARRAY, -1, 0, nullable, false, sqlType, List.of(), element));
            return new Described(name, typeName, generated, array);
        }
        ColumnType type = dialect.typeNamed(typeName.toLowerCase(Locale.ROOT));
        if (type == null) {
            return new Described(name, typeName, generated, Optional.empty());
        }
        if (type == ColumnType.TEXT && dialect.holdsJson(connection, table.schema(), table.name(), name, sqlType)) {
            type = ColumnType.JSON;
        }
        long length = numberOr(-1, row, 4);
        int scale = type.isWhole() ? 0 : (int) numberOr(Column.ALL_DIGITS, row, type.isTemporal() ? 6 : 5);
        List<String> labels = type == ColumnType.ENUM
                ? dialect.labels(connection, table.schema(), table.name(), name, sqlType)
                : List.of();
        Column column = new Column(
                name, type, length, dialect.scale(scale), nullable, dialect.cutsTime(), sqlType, labels, null);
        return new Described(name, typeName, generated, Optional.of(column));
    }

    private Optional<Column> elementOf(String name, String typeName) {
        Matcher size = SIZE.matcher(typeName);
        ColumnType type = dialect.typeNamed(size.replaceFirst(""));
        if (type == null) {
            return Optional.empty();
        }
        int length = -1;
        int scale = type.isWhole() ? 0 : type.isTemporal() ? 6 : Column.ALL_DIGITS;
        if (size.find(0)) {
            length = Integer.parseInt(size.group(1));
            scale = size.group(2) == null ? length : Integer.parseInt(size.group(2));
        }
        return Optional.of(new Column(name, type, length, scale, true, dialect.cutsTime(), "", List.of(), null));
    }

    private static long numberOr(long none, ResultSet row, int index) throws SQLException {
        long number = row.getLong(index);
        return row.wasNull() ? none : number;
    }

    private Optional<String> findIndex(Found table, List<Column> key) throws SQLException {
        Map<String, Set<String>> indexes = new LinkedHashMap<>();
        Sql.of(dialect.uniqueIndexesQuery(), table.schema(), table.name())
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
