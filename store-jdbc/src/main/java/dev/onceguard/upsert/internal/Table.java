package dev.onceguard.upsert.internal;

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
import java.util.StringJoiner;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The statements on the user's table. A row is a list of cells, one per column, in the order of the {@link Mapping}.
 * A row that is read has only the compared ones.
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
        int comparedSize,
        int updatedSize,
        boolean emptyIsNull,
        boolean intercepted) {

    public List<@Nullable Object> keyOf(List<@Nullable Object> row) {
        return row.subList(0, keySize);
    }

    /** The cells that decide whether a row has changed. */
    public List<@Nullable Object> valuesOf(List<@Nullable Object> row) {
        return row.subList(keySize, comparedSize);
    }

    /** The row that an update leaves, where the present one is yet to be inserted. */
    public List<@Nullable Object> updated(List<@Nullable Object> present, List<@Nullable Object> update) {
        List<@Nullable Object> row = new ArrayList<>(update.subList(0, updatedSize));
        row.addAll(present.subList(updatedSize, columns.size()));
        return row;
    }

    /** Whether the connection leads where the one did that read this definition. */
    public boolean isReachedBy(Connection connection) throws SQLException {
        return destination.equals(Destination.of(connection, dialect, destination.bareName()));
    }

    /** Returns the stored rows that the database takes these keys to name. */
    public List<List<@Nullable Object>> select(Connection connection, List<List<@Nullable Object>> keys, boolean lock)
            throws SQLException {
        List<List<@Nullable Object>> rows = new ArrayList<>();
        List<Column> compared = columns.subList(0, comparedSize);
        int step = Math.min(dialect.keysPerLookup(), keys.size());
        for (int from = 0; from < keys.size(); from += step) {
            List<List<@Nullable Object>> some = keys.subList(from, Math.min(from + step, keys.size()));
            String table = name + dialect.through(index);
            String select = "SELECT " + list(compared, dialect::select, ", ") + " FROM ";
            Optional<Sql> join = lock || some.size() == 1 ? Optional.empty() : dialect.joinToKeys(table, key(), some);
            if (join.isPresent()) {
                rows.addAll(Sql.of(select).add(join.get()).query(connection, found -> read(found, compared)));
                continue;
            }
            String sql = select + table + " WHERE " + keyIn(some) + (lock ? dialect.forUpdate() : "");
            rows.addAll(execute(connection, sql, key(), some, compared, true));
        }
        return rows;
    }

    /** Returns the keys of the new rows as they were stored, if the table is intercepted and the database can say. */
    public Optional<List<List<@Nullable Object>>> insert(Connection connection, List<List<@Nullable Object>> rows)
            throws SQLException {
        String sql =
                "INSERT INTO " + name + " (" + list(columns, this::quote, ", ") + ") VALUES " + tuples(columns, rows);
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
        List<Column> values = columns.subList(keySize, updatedSize);
        List<String> statements = new ArrayList<>(rows.size());
        for (List<@Nullable Object> row : rows) {
            statements.add("UPDATE " + name + dialect.through(index) + " SET "
                    + assign(values, row.subList(keySize, updatedSize), ", ") + " WHERE "
                    + assign(key(), row, " AND "));
        }
        // A cell may need a placeholder of its own, so a batch is a run of rows with the same statement.
        int next = 0;
        while (next < rows.size()) {
            String sql = statements.get(next);
            try (PreparedStatement statement = connection.prepareStatement(sql)) {
                while (next < rows.size() && statements.get(next).equals(sql)) {
                    List<@Nullable Object> row = rows.get(next++);
                    bind(statement, 1, values, row.subList(keySize, updatedSize));
                    bind(statement, 1 + values.size(), key(), row);
                    statement.addBatch();
                }
                statement.executeBatch();
            }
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

    private String keyIn(List<List<@Nullable Object>> keys) throws SQLException {
        return keys.size() == 1
                ? assign(key(), keys.get(0), " AND ")
                : "(" + list(key(), this::quote, ", ") + ") IN (" + dialect.keyListPrefix() + tuples(key(), keys) + ")";
    }

    private List<Column> key() {
        return columns.subList(0, keySize);
    }

    private String quote(Column column) {
        return dialect.quote(column.name());
    }

    private String assign(List<Column> some, List<@Nullable Object> cells, String separator) throws SQLException {
        StringJoiner assignments = new StringJoiner(separator);
        for (int i = 0; i < some.size(); i++) {
            assignments.add(quote(some.get(i)) + " = " + dialect.placeholder(some.get(i), cells.get(i)));
        }
        return assignments.toString();
    }

    private String tuples(List<Column> some, List<List<@Nullable Object>> rows) throws SQLException {
        StringJoiner tuples = new StringJoiner(",");
        for (List<@Nullable Object> row : rows) {
            StringJoiner tuple = new StringJoiner(",", "(", ")");
            for (int i = 0; i < some.size(); i++) {
                tuple.add(dialect.placeholder(some.get(i), row.get(i)));
            }
            tuples.add(tuple.toString());
        }
        return tuples.toString();
    }

    private static String list(List<Column> some, Function<Column, String> spelling, String separator) {
        return some.stream().map(spelling).collect(joining(separator));
    }
}
