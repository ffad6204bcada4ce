package dev.onceguard.upsert.internal;

import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.feed.FeedDialect;
import dev.onceguard.jdbc.internal.feed.Obstacle;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the table that a name means on one connection. */
record TableLookup(Connection connection, FeedDialect dialect) {

    /** @param bare whether the connection chose the schema */
    record Found(
            String schema,
            String name,
            boolean bare,
            @Nullable Obstacle obstacle,
            boolean emptyIsNull) {}

    private record Listed(String schema, String name, boolean visible) {}

    /** Every load asks, so the likely spellings come before a list of all tenants' tables. */
    Optional<Found> find(String name) throws SQLException {
        String folded = connection.getMetaData().storesUpperCaseIdentifiers()
                ? name.toUpperCase(Locale.ROOT)
                : name.toLowerCase(Locale.ROOT);
        for (String spelling : Stream.of(name, folded).distinct().toList()) {
            int dot = spelling.indexOf('.');
            Optional<Found> found = exactly(null, spelling);
            if (found.isEmpty() && dot >= 0) {
                found = exactly(spelling.substring(0, dot), spelling.substring(dot + 1));
            }
            if (found.isPresent()) {
                return found;
            }
        }
        return inAnyCase(name);
    }

    /** Databases fold unquoted names to different cases, so another case will do unless it is ambiguous. */
    static <T> Optional<T> match(String name, List<T> candidates, Function<T, String> nameOf) {
        List<T> alike = candidates.stream()
                .filter(candidate -> nameOf.apply(candidate).equalsIgnoreCase(name))
                .toList();
        return alike.size() == 1
                ? Optional.of(alike.get(0))
                : alike.stream()
                        .filter(candidate -> nameOf.apply(candidate).equals(name))
                        .findFirst();
    }

    private Optional<Found> inAnyCase(String name) throws SQLException {
        List<Listed> tables = Sql.of(
                        "SELECT table_schema, table_name, " + dialect.isVisible() + " FROM " + dialect.tables())
                .query(connection, row -> new Listed(row.getString(1), row.getString(2), row.getBoolean(3)));
        Optional<Listed> bare =
                match(name, tables.stream().filter(Listed::visible).toList(), Listed::name);
        if (bare.isPresent()) {
            return exactly(null, bare.get().name());
        }
        Optional<Listed> qualified = match(name, tables, table -> table.schema() + "." + table.name());
        return qualified.isEmpty()
                ? Optional.empty()
                : exactly(qualified.get().schema(), qualified.get().name());
    }

    private Optional<Found> exactly(@Nullable String schema, String name) throws SQLException {
        return Sql.of("SELECT table_schema, table_name, " + dialect.obstacle() + ", '' IS NULL FROM "
                        + dialect.tables())
                .add(" WHERE table_name = ? AND ", name)
                .add(schema == null ? Sql.of(dialect.isVisible()) : Sql.of("table_schema = ?", schema))
                .query(connection, row -> {
                    String obstacle = row.getString(3);
                    return new Found(
                            row.getString(1),
                            row.getString(2),
                            schema == null,
                            obstacle == null ? null : Obstacle.valueOf(obstacle),
                            row.getBoolean(4));
                })
                .stream()
                // The catalog may ignore case where table names do not.
                .filter(found -> found.name().equals(name)
                        && (schema == null || found.schema().equals(schema)))
                .findFirst();
    }
}
