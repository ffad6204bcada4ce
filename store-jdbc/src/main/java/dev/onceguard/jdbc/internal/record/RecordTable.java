package dev.onceguard.jdbc.internal.record;

import static dev.onceguard.store.RecordState.COMPLETED;
import static dev.onceguard.store.RecordState.FAILED;
import static dev.onceguard.store.RecordState.IN_PROGRESS;

import dev.onceguard.jdbc.internal.Fault;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.store.Completion;
import dev.onceguard.store.IdempotencyStore.Expiries;
import dev.onceguard.store.IdempotencyStore.Renewal;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.RecordState;
import dev.onceguard.store.Removal;
import dev.onceguard.store.ResultTooLargeException;
import dev.onceguard.store.Rule;
import dev.onceguard.store.StoredRecord;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The store's algorithm, on one connection. Lists come from {@link Chunks}: short, and sorted by id. */
public final class RecordTable {

    private final Rows table;
    private final StoreDialect dialect;
    private final Statements sql;

    public RecordTable(Connection connection, StoreDialect dialect, boolean joined, Expiries expiries) {
        this.table = new Rows(connection, dialect, joined, expiries);
        this.dialect = dialect;
        this.sql = table.sql;
    }

    public Claiming claiming() {
        return new Claiming(table);
    }

    public static long bytesOf(List<Completion> completions) {
        return completions.stream().mapToLong(done -> done.result().length).sum();
    }

    public List<Boolean> complete(List<Completion> completions) throws SQLException {
        int size = completions.stream()
                .mapToInt(completion -> completion.result().length)
                .max()
                .orElse(0);
        List<Ownership> owners = completions.stream().map(Completion::owner).toList();
        return confirm(writeResult(sql.complete(completions), size), owners, COMPLETED);
    }

    /** Completes for different callers. It waits for no lock, and leaves unanswered what it did not complete. */
    public List<Optional<Boolean>> completeTogether(List<Completion> completions) throws SQLException {
        List<Ownership> owners = completions.stream().map(Completion::owner).toList();
        if (table.update(sql.completeUnlocked(completions)) == owners.size()) {
            return Collections.nCopies(owners.size(), Optional.of(true));
        }
        Map<RecordId, Row> rows = table.read(owners.stream().map(Ownership::id).toList(), dialect.onlyIfCommitted());
        return areIn(COMPLETED, owners, rows).stream()
                .map(completed -> Optional.of(completed).filter(Boolean::booleanValue))
                .toList();
    }

    public boolean renew(Ownership owner, byte @Nullable [] steps) throws SQLException {
        int updated = writeResult(sql.renew(owner, steps), steps == null ? 0 : steps.length);
        return confirm(updated, List.of(owner), IN_PROGRESS).get(0);
    }

    /** Sends them all only if the record does not end where the new ones begin, as after a lost reply. */
    public boolean extendSteps(Ownership owner, byte[] steps, int stored) throws SQLException {
        if (stored > 0 && writeResult(sql.appendSteps(owner, steps, stored), steps.length) == 1) {
            return true;
        }
        int updated = writeResult(sql.replaceFewerSteps(owner, steps), steps.length);
        return confirm(updated, List.of(owner), IN_PROGRESS).get(0);
    }

    /** Leaves out rows that another transaction holds, since waiting for one would cost all the others their leases. */
    public List<Renewal> renewUnlocked(List<Ownership> owners) throws SQLException {
        return dialect.renew(table.connection, owners, (same, unused) -> renewRows(owners));
    }

    private List<Renewal> renewRows(List<Ownership> owners) throws SQLException {
        List<RecordId> ids = owners.stream().map(Ownership::id).toList();
        Set<RecordId> unlocked = new HashSet<>(table.ids(sql.selectUnlockedIds(ids)));
        List<Ownership> sent =
                owners.stream().filter(owner -> unlocked.contains(owner.id())).toList();
        long sentAt = System.nanoTime();
        // It skips a row that was locked meanwhile.
        int updated = sent.isEmpty() ? 0 : table.update(sql.renewUnlocked(sent));
        if (updated == owners.size()) {
            return Collections.nCopies(updated, Renewal.RENEWED);
        }
        Map<RecordId, Row> rows = table.read(ids, "");
        Duration taken = table.since(sentAt);
        return owners.stream()
                .map(owner -> {
                    Row row = rows.get(owner.id());
                    if (row != null && !unlocked.contains(owner.id())) {
                        return Renewal.SKIPPED;
                    }
                    if (row == null || !row.isIn(IN_PROGRESS, owner)) {
                        return Renewal.LOST;
                    }
                    return row.leaseBeganWithin(taken, owner) ? Renewal.RENEWED : Renewal.SKIPPED;
                })
                .toList();
    }

    public List<Boolean> fail(List<Ownership> owners) throws SQLException {
        if (owners.size() == 1) {
            return List.of(table.update(sql.fail(owners)) == 1);
        }
        // Afterwards, a row that had failed before would look like one that failed now.
        Map<RecordId, Row> before =
                table.read(owners.stream().map(Ownership::id).toList(), dialect.latest());
        List<Boolean> failed = confirm(table.update(sql.fail(owners)), owners, FAILED);
        List<Boolean> held = areIn(IN_PROGRESS, owners, before);
        return IntStream.range(0, owners.size())
                .mapToObj(i -> held.get(i) && failed.get(i))
                .toList();
    }

    public Optional<StoredRecord> find(RecordId id) throws SQLException {
        Row row = table.read(List.of(id), "").get(id);
        return row == null ? Optional.empty() : Rule.find(row.record(), row.now());
    }

    public Removal remove(RecordId id) throws SQLException {
        for (int round = 0; round < Rows.MAX_ROUNDS; round++) {
            Row row = table.read(List.of(id), dialect.latest()).get(id);
            Removal removal = row == null ? Removal.absent() : Rule.remove(row.record(), row.now());
            if (!removal.isRemoved() || table.update(sql.deleteUnlessLeased(id)) == 1) {
                return removal;
            }
        }
        return Removal.refused(Claiming.BUSY_RETRY);
    }

    /** Deletes by id: a DELETE over the expiry index locks in another order than claims do, and deadlocks. */
    public int purge(int limit) throws SQLException {
        int purged = 0;
        while (purged < limit) {
            int wanted = Math.min(limit - purged, Chunks.MAX_ROWS);
            List<RecordId> ids = table.ids(sql.selectExpiredIds(wanted));
            List<RecordId> unlocked = ids.isEmpty() ? ids : table.ids(sql.selectUnlockedIds(ids));
            int deleted = unlocked.isEmpty() ? 0 : table.update(sql.deleteIfExpired(unlocked, /* completed= */ true));
            if (deleted < unlocked.size()) {
                deleted += table.dropUnfinished(table.read(sql.select(unlocked, dialect.firstBytes("result", 1)))
                        .values());
            }
            purged += deleted;
            // If none of them was left, another node is purging, and it will go on to the end.
            if (ids.size() < wanted || deleted == 0) {
                break;
            }
        }
        return purged;
    }

    private List<Boolean> confirm(int updated, List<Ownership> owners, RecordState state) throws SQLException {
        if (updated == owners.size()) {
            return Collections.nCopies(updated, true);
        }
        return areIn(
                state, owners, table.read(owners.stream().map(Ownership::id).toList(), dialect.latest()));
    }

    private static List<Boolean> areIn(RecordState state, List<Ownership> owners, Map<RecordId, Row> rows) {
        return owners.stream()
                .map(owner -> {
                    Row row = rows.get(owner.id());
                    return row != null && row.isIn(state, owner);
                })
                .toList();
    }

    /** Checks the size first as well, because a server may answer a packet that is too large by hanging up. */
    private int writeResult(Sql update, int size) throws SQLException {
        if (size > dialect.maxStatementBytes()) {
            throw new ResultTooLargeException(size, dialect.maxStatementBytes());
        }
        try {
            return table.update(update);
        } catch (SQLException e) {
            dialect.throwUnless(e, Fault.TOO_LARGE);
            throw new ResultTooLargeException(size);
        }
    }
}
