package dev.onceguard.jdbc;

import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.StoredRecord;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;

/**
 * The operators' walks over the whole table, a short range of ids per statement. An index would make them faster, and
 * every claim slower.
 */
final class Scans {

    private interface Visit<T> {
        T on(Connection connection, Dialect dialect, byte[] after, byte[] upTo) throws SQLException;
    }

    private static final int RANGE = Chunks.MAX_ROWS;
    private static final String IN_RANGE = " WHERE id > ? AND id <= ?";

    private final SqlStore store;

    Scans(SqlStore store) {
        this.store = store;
    }

    List<StoredRecord> unfinished(Duration olderThan, int limit) {
        List<StoredRecord> oldest = new ArrayList<>();
        walk(
                (connection, dialect, after, upTo) -> Sql.of(Row.select(dialect, "NULL") + dialect.tableById())
                        .add(IN_RANGE, after, upTo)
                        .add(" AND state <> " + Row.COMPLETED + " AND expires_at > " + dialect.now())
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

    long eraseResults(byte[] scopePrefix, byte[] replacement) {
        // No frame starts with 0xFF, so every scope with this prefix sorts below this.
        byte[] pastPrefix = Arrays.copyOf(scopePrefix, scopePrefix.length + 1);
        pastPrefix[scopePrefix.length] = (byte) 0xFF;
        LongAdder erased = new LongAdder();
        walk(
                (connection, dialect, after, upTo) -> {
                    List<RecordId> ids = Sql.of("SELECT id FROM " + dialect.tableById())
                            .add(IN_RANGE, after, upTo)
                            .add(" AND scope >= ? AND scope < ? AND result <> ?", scopePrefix, pastPrefix, replacement)
                            .query(connection, Row::readId);
                    return ids.isEmpty() ? 0 : erase(connection, new Statements(dialect), ids, replacement);
                },
                count -> erased.add(count));
        return erased.sum();
    }

    /** Waits for locked rows one at a time, so that it holds no other row meanwhile. */
    private static int erase(Connection connection, Statements sql, List<RecordId> ids, byte[] replacement)
            throws SQLException {
        List<RecordId> unlocked = sql.selectUnlockedIds(ids).query(connection, Row::readId);
        int erased = unlocked.isEmpty()
                ? 0
                : sql.replaceResults(unlocked, replacement).update(connection);
        for (RecordId id : ids) {
            if (!unlocked.contains(id)) {
                erased += sql.replaceResults(List.of(id), replacement).update(connection);
            }
        }
        return erased;
    }

    private <T> void walk(Visit<T> visit, Consumer<T> collect) {
        byte[] highest = new byte[32];
        Arrays.fill(highest, (byte) 0xFF);
        byte[] reached = {};
        while (!Arrays.equals(reached, highest)) {
            byte[] after = reached;
            byte[] upTo = store.run((connection, dialect) -> Sql.of("SELECT id FROM " + dialect.tableById())
                    .add(" WHERE id > ? ORDER BY id LIMIT 1 OFFSET " + (RANGE - 1), after)
                    .query(connection, row -> row.getBytes(1))
                    .stream()
                    .findFirst()
                    .orElse(highest));
            collect.accept(store.run((connection, dialect) -> visit.on(connection, dialect, after, upTo)));
            reached = upTo;
        }
    }
}
