package dev.onceguard.upsert.internal;

import static java.util.Collections.nCopies;
import static java.util.stream.Collectors.joining;

import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.feed.Column;
import dev.onceguard.jdbc.internal.feed.FeedDialect;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The statements on the user's table. A row is a list of cells, one per column, the key's first.
 *
 * <p>There is no native upsert among them. MySQL's would overwrite whichever row it met on any unique index, use up an
 * id for each row that it left alone, and give counts that depend on the driver's flags.
 *
 * @param name quoted
 * @param index the unique index on the key
 * @param versionIndex the version's place among the columns, or -1
 * @param emptyIsNull whether the database stores an empty text as null, as in the modes that imitate Oracle
 * @param intercepted whether a trigger or its like may store something else than a statement says
 */
public record Table(
        FeedDialect dialect,
        Destination destination,
        String name,
        String index,
        List<Column> columns,
        int keySize,
        int versionIndex,
        boolean emptyIsNull,
        boolean intercepted) {

    public List<@Nullable Object> keyOf(List<@Nullable Object> row) {
        return row.subList(0, keySize);
    }

    public List<@Nullable Object> valuesOf(List<@Nullable Object> row) {
        return row.subList(keySize, row.size());
    }

    /** Whether the connection leads where the one did that read this definition. */
    public boolean isReachedBy(Connection connection) throws SQLException {
        return destination.equals(Destination.of(connection, dialect, destination.bareName()));
    }

    /** Returns the stored rows that the database takes these keys to name. */
    public List<List<@Nullable Object>> select(Connection connection, List<List<@Nullable Object>> keys, boolean lock)
            throws SQLException {
        List<List<@Nullable Object>> rows = new ArrayList<>();
        int step = Math.min(dialect.keysPerLookup(), keys.size());
        for (int from = 0; from < keys.size(); from += step) {
            List<List<@Nullable Object>> some = keys.subList(from, Math.min(from + step, keys.size()));
            String table = name + dialect.through(index);
            String select = "SELECT " + list(columns, dialect::select, ", ") + " FROM ";
            Optional<Sql> join = lock || some.size() == 1 ? Optional.empty() : dialect.joinToKeys(table, key(), some);
            if (join.isPresent()) {
                rows.addAll(Sql.of(select).add(join.get()).query(connection, found -> read(found, columns)));
                continue;
            }
            String sql = select + table + " WHERE " + keyIn(some.size()) + (lock ? dialect.forUpdate() : "");
            rows.addAll(execute(connection, sql, key(), some, columns, true));
        }
        return rows;
    }

    /** Returns the keys of the new rows as they were stored, if the table is intercepted and the database can say. */
    public Optional<List<List<@Nullable Object>>> insert(Connection connection, List<List<@Nullable Object>> rows)
            throws SQLException {
        String sql = "INSERT INTO " + name + " (" + list(columns, this::quote, ", ") + ") VALUES "
                + tuples(columns, rows.size());
        Optional<String> query =
                intercepted ? dialect.returning(sql, list(key(), dialect::select, ", ")) : Optional.empty();
        List<List<@Nullable Object>> keys = execute(connection, query.orElse(sql), columns, rows, key(), false);
        return query.map(asked -> keys);
    }

    /** Binds the {@code given} columns of each row, and reads the {@code returned} ones of any that come back. */
    private static List<List<@Nullable Object>> execute(
            Connection connection,
            String sql,
            List<Column> given,
            List<List<@Nullable Object>> rows,
            List<Column> returned,
            boolean isQuery)
            throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int i = 0; i < rows.size(); i++) {
                bind(statement, 1 + i * given.size(), given, rows.get(i));
            }
            List<List<@Nullable Object>> answer = new ArrayList<>();
            // MySQL's driver, which also serves MariaDB, refuses executeQuery for an INSERT.
            try (ResultSet found =
                    isQuery ? statement.executeQuery() : statement.execute() ? statement.getResultSet() : null) {
                while (found != null && found.next()) {
                    answer.add(read(found, returned));
                }
            }
            return answer;
        }
    }

    /** The caller has locked these rows, so the counts, which a rewritten batch lacks, are not needed. */
    public void update(Connection connection, List<List<@Nullable Object>> rows) throws SQLException {
        List<Column> values = columns.subList(keySize, columns.size());
        String sql = "UPDATE " + name + dialect.through(index) + " SET " + assign(values, ", ") + " WHERE "
                + assign(key(), " AND ");
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (List<@Nullable Object> row : rows) {
                bind(statement, 1, values, valuesOf(row));
                bind(statement, 1 + values.size(), key(), row);
                statement.addBatch();
            }
            statement.executeBatch();
        }
    }

    private static List<@Nullable Object> read(ResultSet found, List<Column> columns) throws SQLException {
        List<@Nullable Object> row = new ArrayList<>(columns.size());
        for (Column column : columns) {
            row.add(column.read(found, row.size() + 1));
        }
        return row;
    }

    private static void bind(PreparedStatement statement, int first, List<Column> columns, List<@Nullable Object> cells)
            throws SQLException {
        for (int i = 0; i < columns.size(); i++) {
            columns.get(i).bind(statement, first + i, cells.get(i));
        }
    }

    private String keyIn(int count) {
        return count == 1
                ? assign(key(), " AND ")
                : "(" + list(key(), this::quote, ", ") + ") IN (" + dialect.keyListPrefix() + tuples(key(), count)
                        + ")";
    }

    private List<Column> key() {
        return columns.subList(0, keySize);
    }

    private String quote(Column column) {
        return dialect.quote(column.name());
    }

    private String assign(List<Column> some, String separator) {
        return list(some, column -> quote(column) + " = " + dialect.placeholder(column), separator);
    }

    private String tuples(List<Column> some, int count) {
        return String.join(",", nCopies(count, "(" + list(some, dialect::placeholder, ",") + ")"));
    }

    private static String list(List<Column> some, Function<Column, String> spelling, String separator) {
        return some.stream().map(spelling).collect(joining(separator));
    }
}
