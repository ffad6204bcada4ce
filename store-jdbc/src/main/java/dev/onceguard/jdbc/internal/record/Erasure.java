package dev.onceguard.jdbc.internal.record;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.Undo;
import dev.onceguard.store.RecordId;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Erases the results of every scope under a prefix. A record in an open transaction would get its result afterwards, so the
 * erasure waits for that to end. It polls, and so holds no row and no connection meanwhile.
 */
public final class Erasure {

    private static final Duration LONGEST_WAIT = Duration.ofSeconds(5);
    private static final long PAUSE = TimeUnit.MILLISECONDS.toNanos(20);

    private final Work.Runner store;
    private final boolean joined;
    private final byte[] prefix;
    private final byte[] replacement;
    private long erased;

    public Erasure(Work.Runner store, boolean joined, byte[] prefix, byte[] replacement) {
        this.store = store;
        this.joined = joined;
        this.prefix = prefix;
        this.replacement = replacement;
    }

    public long run() {
        Set<String> writers = new HashSet<>(unseenWriters());
        for (long since = System.nanoTime(); !writers.isEmpty(); writers.retainAll(unseenWriters())) {
            pause(since);
        }
        // No frame starts with 0xFF, so every scope with this prefix sorts below this.
        byte[] pastPrefix = Arrays.copyOf(prefix, prefix.length + 1);
        pastPrefix[prefix.length] = (byte) 0xFF;
        new Scans(store)
                .walk(
                        (connection, dialect, after, upTo) -> evenUncommitted(
                                connection,
                                dialect,
                                Sql.of("SELECT id FROM " + dialect.tableById())
                                        .add(Scans.IN_RANGE, after, upTo)
                                        .add(" AND scope >= ? AND scope < ?", prefix, pastPrefix)
                                        .add(Statements.andErasable(replacement))),
                        this::erase);
        return erased;
    }

    private void erase(List<RecordId> ids) {
        List<RecordId> left = ids;
        for (long since = System.nanoTime(); !left.isEmpty(); ) {
            List<RecordId> tried = left;
            left = store.run((connection, dialect) -> eraseUnlocked(connection, dialect, tried));
            if (left.size() == tried.size()) {
                pause(since);
            }
        }
    }

    /** Returns those that are left. */
    private List<RecordId> eraseUnlocked(Connection connection, StoreDialect dialect, List<RecordId> ids)
            throws SQLException {
        Statements sql = new Statements(dialect);
        List<RecordId> unlocked = sql.selectUnlockedIds(ids).query(connection, Row::readId);
        if (!unlocked.isEmpty()) {
            erased += dialect.update(connection, sql.replaceResults(unlocked, replacement));
        }
        List<RecordId> others = new ArrayList<>(ids);
        others.removeAll(new HashSet<>(unlocked));
        return others.isEmpty()
                ? others
                : evenUncommitted(connection, dialect, sql.selectErasableIds(others, replacement));
    }

    private List<RecordId> evenUncommitted(Connection connection, StoreDialect dialect, Sql select)
            throws SQLException {
        boolean dirty = !joined && dialect.canReadUncommitted();
        try (Undo restore = dirty ? Undo.isolation(connection, Connection.TRANSACTION_READ_UNCOMMITTED) : () -> {}) {
            return select.query(connection, Row::readId);
        }
    }

    private List<String> unseenWriters() {
        return store.run((connection, dialect) -> dialect.unseenWriters(connection));
    }

    private static void pause(long since) {
        if (System.nanoTime() - since > LONGEST_WAIT.toNanos()
                || Thread.currentThread().isInterrupted()) {
            throw new StoreUnavailableException(
                    "An open transaction holds records that may be among them. Erase again once it has ended. If it is"
                            + " the caller's own, erase inside it: guard.using(store.joining(connection)).eraseResults().",
                    null);
        }
        LockSupport.parkNanos(PAUSE);
    }
}
