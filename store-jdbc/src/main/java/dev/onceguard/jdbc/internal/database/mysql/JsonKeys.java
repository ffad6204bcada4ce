package dev.onceguard.jdbc.internal.database.mysql;

import static java.util.stream.Collectors.joining;

import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.feed.Column;
import dev.onceguard.jdbc.internal.feed.FeedDialect;
import dev.onceguard.jdbc.internal.feed.JsonDocument;
import java.math.BigDecimal;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Many keys as one JSON value, for MySQL and MariaDB to join the table to. They spend longer planning an IN list of
 * tuples than reading its rows.
 *
 * <p>A key that JSON_TABLE bends costs only time: a row that it finds wrongly is not that key's, and one that it misses
 * fails its insert and is then looked up alone.
 */
final class JsonKeys {

    private static final Pattern SUITABLE = Pattern.compile("(\\w*int|decimal|varchar|char|date|datetime)\\b");

    private JsonKeys() {}

    static Optional<Sql> join(FeedDialect dialect, String table, List<Column> key, List<List<@Nullable Object>> keys) {
        if (!key.stream().allMatch(column -> SUITABLE.matcher(column.sqlType()).lookingAt())) {
            return Optional.empty();
        }
        String columns = IntStream.range(0, key.size())
                .mapToObj(i -> "`wanted " + i + "` " + key.get(i).sqlType() + " PATH '$[" + i + "]'")
                .collect(joining(", "));
        String condition = IntStream.range(0, key.size())
                .mapToObj(i -> dialect.quote(key.get(i).name()) + " = `wanted " + i + "`")
                .collect(joining(" AND "));
        String wanted = "JSON_TABLE(?, '$[*]' COLUMNS (" + columns + ")) AS `wanted keys`";
        return Optional.of(Sql.of(wanted + " STRAIGHT_JOIN " + table + " ON " + condition, encode(keys)));
    }

    private static String encode(List<List<@Nullable Object>> keys) {
        StringBuilder json = new StringBuilder("[");
        for (List<@Nullable Object> key : keys) {
            char separator = '[';
            for (Object cell : key) {
                json.append(separator);
                separator = ',';
                if (cell instanceof BigDecimal number && number.scale() == 0) {
                    json.append(number);
                } else {
                    json.append(JsonDocument.quote(Column.textOf(cell)));
                }
            }
            json.append("],");
        }
        json.setCharAt(json.length() - 1, ']');
        return json.toString();
    }
}
