package dev.onceguard.jdbc.internal.record;

import static java.util.Objects.requireNonNull;

import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.store.IdempotencyStore.Backlog;
import dev.onceguard.store.IdempotencyStore.Stage;
import dev.onceguard.store.StoredRecord;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/**
 * The operators' walks over the whole table, a short range per statement. An index would make them faster, and
 * every claim slower.
 */
public record Scans(Work.Runner store) {

    interface Visit<T> {
        T on(Connection connection, StoreDialect dialect, byte[] after, byte[] upTo) throws SQLException;
    }

    static final String IN_RANGE = " WHERE id > ? AND id <= ?";

    private static final List<Stage> STAGES = List.of(Stage.RUNNING, Stage.STALLED, Stage.HALF_DONE, Stage.FAILED);

    public List<StoredRecord> unfinished(Duration olderThan, int limit) {
        // A set, since a row that is written meanwhile may show in two slices.
        TreeSet<StoredRecord> oldest =
                new TreeSet<>(Comparator.comparing(StoredRecord::startedAt).thenComparing(StoredRecord::id));
        Slices.read(
                store,
                (connection, dialect, inSlice) -> Sql.of(Row.select(dialect, "NULL"))
                        .add(unfinishedIn(dialect, inSlice))
                        .add(" AND started_at <= " + dialect.now() + " - ?", Row.micros(olderThan))
                        .add(" ORDER BY started_at LIMIT ?", limit)
                        .query(connection, row -> Row.read(row).record()),
                found -> {
                    oldest.addAll(found);
                    while (oldest.size() > limit) {
                        oldest.pollLast();
                    }
                });
        return List.copyOf(oldest);
    }

    /** {@link dev.onceguard.store.Rule#stage} in SQL. */
    public Backlog backlog() {
        AtomicReference<Backlog> sum = new AtomicReference<>(Backlog.empty());
        Slices.read(
                store,
                (connection, dialect, inSlice) -> Sql.of("SELECT stage, COUNT(*), " + dialect.now()
                                + " - MIN(started_at) FROM (SELECT started_at,"
                                + " CASE WHEN state = " + Row.IN_PROGRESS + " THEN CASE WHEN lease_ends_at > "
                                + dialect.now() + " THEN 0 ELSE 1 END"
                                + " WHEN result IS NOT NULL THEN 2 ELSE 3 END AS stage FROM ")
                        .add(unfinishedIn(dialect, inSlice))
                        .add(") AS unfinished GROUP BY stage")
                        .query(
                                connection,
                                row -> Backlog.empty()
                                        .plus(
                                                STAGES.get(row.getInt(1)),
                                                row.getLong(2),
                                                Duration.of(row.getLong(3), ChronoUnit.MICROS))),
                stages -> stages.forEach(stage -> sum.accumulateAndGet(stage, Backlog::plus)));
        return requireNonNull(sum.get());
    }

    private static Sql unfinishedIn(StoreDialect dialect, Sql inSlice) {
        return Sql.of(dialect.tableById() + " WHERE ")
                .add(inSlice)
                .add(" AND state <> " + Row.COMPLETED + " AND " + Statements.EXPIRY + " > " + dialect.now());
    }

    /** Meets every row that was there before it, however that is written meanwhile. */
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
