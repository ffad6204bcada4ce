package dev.onceguard.jdbc.internal.record;

import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.store.StoredRecord;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;

/**
 * The operators' walks over the whole table, a short range of ids per statement. An index would make them faster, and
 * every claim slower.
 */
public record Scans(Work.Runner store) {

    interface Visit<T> {
        T on(Connection connection, StoreDialect dialect, byte[] after, byte[] upTo) throws SQLException;
    }

    static final String IN_RANGE = " WHERE id > ? AND id <= ?";

    public List<StoredRecord> unfinished(Duration olderThan, int limit) {
        List<StoredRecord> oldest = new ArrayList<>();
        walk(
                (connection, dialect, after, upTo) -> Sql.of(Row.select(dialect, "NULL") + dialect.tableById())
                        .add(IN_RANGE, after, upTo)
                        .add(" AND state <> " + Row.COMPLETED + " AND " + Statements.EXPIRY + " > " + dialect.now())
                        .add(" AND started_at <= " + dialect.now() + " - ?", Row.micros(olderThan))
                        .query(connection, row -> Row.read(row).record()),
                found -> {
                    oldest.addAll(found);
                    oldest.sort(Comparator.comparing(StoredRecord::startedAt));
                    oldest.subList(Math.min(limit, oldest.size()), oldest.size())
                            .clear();
                });
        return oldest;
    }

    <T> void walk(Visit<T> visit, Consumer<T> collect) {
        byte[] highest = new byte[32];
        Arrays.fill(highest, (byte) 0xFF);
        byte[] reached = {};
        while (!Arrays.equals(reached, highest)) {
            byte[] after = reached;
            byte[] upTo = store.run((connection, dialect) -> Sql.of("SELECT id FROM " + dialect.tableById())
                    .add(" WHERE id > ? ORDER BY id LIMIT 1 OFFSET " + (Chunks.MAX_ROWS - 1), after)
                    .query(connection, row -> row.getBytes(1))
                    .stream()
                    .findFirst()
                    .orElse(highest));
            collect.accept(store.run((connection, dialect) -> visit.on(connection, dialect, after, upTo)));
            reached = upTo;
        }
    }
}
