package dev.onceguard.jdbc.internal.record;

import static dev.onceguard.store.RecordState.COMPLETED;
import static dev.onceguard.store.RecordState.FAILED;
import static dev.onceguard.store.RecordState.IN_PROGRESS;

import dev.onceguard.jdbc.internal.Fault;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.Undo;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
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
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The store's algorithm, on one connection. Lists come from {@link Chunks}: short, and sorted by id.
 *
 * <p>A claim reads first, so a replay writes nothing and takes no lock. But only the write decides who starts. Where a
 * write's count does not tell all, the rows are read back.
 */
public final class RecordTable {

    /** What a read found for a claim: its row, if any, and the answer, unless that takes a write or a longer read. */
    public record Lookup(
            @Nullable Row row, boolean cutShort, @Nullable ClaimResult answer) {
        public boolean hasRow() {
            return row != null;
        }
    }

    /** No limit on the bytes of a result. */
    public static final int WHOLE = Integer.MAX_VALUE;

    /** A row must change between two statements to cost a round, so even a second round is rare. */
    private static final int MAX_ROUNDS = 5;

    /** What a caller is told when the key is busy and no lease can be seen. */
    private static final Duration BUSY_RETRY = Duration.ofSeconds(1);

    public static final ClaimResult BUSY = ClaimResult.inProgress(BUSY_RETRY);

    private final Connection connection;
    private final StoreDialect dialect;
    private final Statements sql;
    private final boolean joined;
    private final Expiries expiries;

    public RecordTable(Connection connection, StoreDialect dialect, boolean joined, Expiries expiries) {
        this.expiries = expiries;
        this.joined = joined;
        this.connection = connection;
        this.dialect = dialect;
        this.sql = new Statements(dialect);
    }

    public static int bytesOf(Claim claim) {
        return claim.scope().length + claim.key().length;
    }

    public static long bytesOf(List<Completion> completions) {
        return completions.stream().mapToLong(done -> done.result().length).sum();
    }

    public List<ClaimResult> claim(List<Claim> claims) throws SQLException {
        Map<RecordId, ClaimResult> answers = new HashMap<>();
        try {
            if (joined) {
                dialect.beforeJoinedClaim(connection);
            }
            Map<RecordId, Row> seen = read(idsOf(claims), dialect.onlyIfCommitted());
            List<Claim> open = answer(claims, seen, false, answers);
            try (Undo limit = joined || open.size() < 2 ? () -> {} : dialect.endLockWaitsInTime(connection)) {
                // A transaction may roll back, and the record would be reported again.
                if (!joined) {
                    dropUnfinished(seen.values());
                }
                write(open, seen.isEmpty(), answers);
            }
        } catch (SQLException e) {
            dialect.throwUnless(e, Fault.LOCK_TIMEOUT);
            if (joined) {
                dialect.requireTransactionIntact(connection, e);
            }
        }
        return claims.stream()
                .map(claim -> answers.getOrDefault(claim.id(), BUSY))
                .toList();
    }

    /** For a claim whose write got no answer in time. If a lock was the cause, this finds out without waiting as long again. */
    public ClaimResult claimBriefly(Claim claim) throws SQLException {
        try {
            Optional<ClaimResult> answer = claimTogether(List.of(claim)).get(0);
            return answer.isPresent() ? answer.get() : claim(List.of(claim)).get(0);
        } catch (SQLException e) {
            dialect.throwUnless(e, Fault.LOCK_TIMEOUT);
            return BUSY;
        }
    }

    /** The first half of a claim. It waits for no lock. Ids may repeat. */
    public List<Lookup> lookUp(List<Claim> claims, int mostBytes) throws SQLException {
        String result = mostBytes == WHOLE ? "result" : dialect.firstBytes("result", mostBytes + 1);
        Map<RecordId, Row> rows = new HashMap<>();
        for (int from = 0; from < claims.size(); from += Chunks.MAX_ROWS) {
            List<RecordId> ids = idsOf(claims.subList(from, Math.min(from + Chunks.MAX_ROWS, claims.size())));
            rows.putAll(read(sql.select(ids, result).add(dialect.onlyIfCommitted())));
        }
        List<Lookup> lookups = new ArrayList<>(claims.size());
        for (Claim claim : claims) {
            Row row = rows.get(claim.id());
            byte[] bytes = row == null ? null : row.record().result();
            boolean cutShort = bytes != null && bytes.length > mostBytes;
            lookups.add(new Lookup(row, cutShort, cutShort ? null : settle(claim, row, false)));
        }
        return lookups;
    }

    /** The second half, for one claim. */
    public ClaimResult claimByWriting(Claim claim, @Nullable Row seen) throws SQLException {
        Map<RecordId, ClaimResult> answers = new HashMap<>();
        try {
            if (seen != null) {
                dropUnfinished(List.of(seen));
            }
            write(List.of(claim), seen == null, answers);
        } catch (SQLException e) {
            dialect.throwUnless(e, Fault.LOCK_TIMEOUT);
        }
        return answers.getOrDefault(claim.id(), BUSY);
    }

    /**
     * The second half, for new keys of different callers. It changes no row that exists, and leaves unanswered a claim that
     * needs to: its caller may have stopped waiting and gone on alone, and a late write would undo its failure or renewal.
     */
    public List<Optional<ClaimResult>> claimTogether(List<Claim> claims) throws SQLException {
        long sentAt = System.nanoTime();
        if (dialect.insertShared(connection, claims)) {
            return Collections.nCopies(claims.size(), Optional.of(ClaimResult.started(1, null)));
        }
        Map<RecordId, Row> rows = read(idsOf(claims), dialect.onlyIfCommitted());
        Duration taken = since(sentAt);
        return claims.stream()
                .map(claim -> {
                    Row row = rows.get(claim.id());
                    // A claim that is being repeated meets its own row, whose older lease must start afresh.
                    boolean leaseIsFresh = row != null && row.leaseBeganWithin(taken, claim.owner());
                    return Optional.ofNullable(settle(claim, row, leaseIsFresh));
                })
                .toList();
    }

    /** {@code unseen} says that no row is known for any of them. */
    private void write(List<Claim> claims, boolean unseen, Map<RecordId, ClaimResult> answers) throws SQLException {
        List<Claim> open = claims;
        if (unseen && !joined && dialect.insertsFirst()) {
            if (dialect.insertNew(connection, open)) {
                startAll(open, answers);
                return;
            }
            // It has most likely lost a race, which a read settles without a second write.
            Map<RecordId, Row> met = read(idsOf(open), dialect.latest());
            dropUnfinished(met.values());
            open = answer(open, met, false, answers);
        }
        for (int round = 0; round < MAX_ROUNDS && !open.isEmpty(); round++) {
            if (joined ? dialect.upsertJoined(connection, open, unseen) : dialect.upsert(connection, open)) {
                startAll(open, answers);
                return;
            }
            open = answer(open, read(idsOf(open), dialect.latest()), true, answers);
        }
    }

    private static void startAll(List<Claim> claims, Map<RecordId, ClaimResult> answers) {
        claims.forEach(claim -> answers.put(claim.id(), ClaimResult.started(1, null)));
    }

    /** Answers the claims that these rows settle, and returns those that need a write. */
    private static List<Claim> answer(
            List<Claim> claims, Map<RecordId, Row> rows, boolean written, Map<RecordId, ClaimResult> answers) {
        for (Claim claim : claims) {
            ClaimResult result = settle(claim, rows.get(claim.id()), written);
            if (result != null) {
                answers.put(claim.id(), result);
            }
        }
        return claims.stream().filter(claim -> !answers.containsKey(claim.id())).toList();
    }

    private static @Nullable ClaimResult settle(Claim claim, @Nullable Row row, boolean written) {
        if (row == null) {
            return null;
        }
        ClaimResult result = Rule.claim(row.record(), claim, row.now()).answer();
        return result.kind() != ClaimResult.Kind.STARTED || (written && row.isIn(IN_PROGRESS, claim.owner()))
                ? result
                : null;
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
        if (update(sql.completeUnlocked(completions)) == owners.size()) {
            return Collections.nCopies(owners.size(), Optional.of(true));
        }
        Map<RecordId, Row> rows = read(owners.stream().map(Ownership::id).toList(), dialect.onlyIfCommitted());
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
        return dialect.renew(connection, owners, (same, unused) -> renewRows(owners));
    }

    private List<Renewal> renewRows(List<Ownership> owners) throws SQLException {
        List<RecordId> ids = owners.stream().map(Ownership::id).toList();
        Set<RecordId> unlocked = new HashSet<>(ids(sql.selectUnlockedIds(ids)));
        List<Ownership> sent =
                owners.stream().filter(owner -> unlocked.contains(owner.id())).toList();
        long sentAt = System.nanoTime();
        // It skips a row that was locked meanwhile.
        int updated = sent.isEmpty() ? 0 : update(sql.renewUnlocked(sent));
        if (updated == owners.size()) {
            return Collections.nCopies(updated, Renewal.RENEWED);
        }
        Map<RecordId, Row> rows = read(ids, "");
        Duration taken = since(sentAt);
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
            return List.of(update(sql.fail(owners)) == 1);
        }
        // Afterwards, a row that had failed before would look like one that failed now.
        Map<RecordId, Row> before = read(owners.stream().map(Ownership::id).toList(), dialect.latest());
        List<Boolean> failed = confirm(update(sql.fail(owners)), owners, FAILED);
        List<Boolean> held = areIn(IN_PROGRESS, owners, before);
        return IntStream.range(0, owners.size())
                .mapToObj(i -> held.get(i) && failed.get(i))
                .toList();
    }

    public Optional<StoredRecord> find(RecordId id) throws SQLException {
        Row row = read(List.of(id), "").get(id);
        return row == null ? Optional.empty() : Rule.find(row.record(), row.now());
    }

    public Removal remove(RecordId id) throws SQLException {
        for (int round = 0; round < MAX_ROUNDS; round++) {
            Row row = read(List.of(id), dialect.latest()).get(id);
            Removal removal = row == null ? Removal.absent() : Rule.remove(row.record(), row.now());
            if (!removal.isRemoved() || update(sql.deleteUnlessLeased(id)) == 1) {
                return removal;
            }
        }
        return Removal.refused(BUSY_RETRY);
    }

    /** Deletes by id: a DELETE over the expiry index locks in another order than claims do, and deadlocks. */
    public int purge(int limit) throws SQLException {
        int purged = 0;
        while (purged < limit) {
            int wanted = Math.min(limit - purged, Chunks.MAX_ROWS);
            List<RecordId> ids = ids(sql.selectExpiredIds(wanted));
            List<RecordId> unlocked = ids.isEmpty() ? ids : ids(sql.selectUnlockedIds(ids));
            int deleted = unlocked.isEmpty() ? 0 : update(sql.deleteIfExpired(unlocked, /* completed= */ true));
            if (deleted < unlocked.size()) {
                deleted += dropUnfinished(read(sql.select(unlocked, dialect.firstBytes("result", 1)))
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

    /** Deletes those that have expired unfinished. One by one, since the count is what picks a single node to report each. */
    private int dropUnfinished(Collection<Row> rows) throws SQLException {
        int dropped = 0;
        for (Row row : rows) {
            StoredRecord found = row.record();
            if (found.state() != COMPLETED
                    && Rule.isExpired(found, row.now())
                    && update(sql.deleteIfExpired(List.of(found.id()), /* completed= */ false)) == 1) {
                expiries.add(found);
                dropped++;
            }
        }
        return dropped;
    }

    private List<Boolean> confirm(int updated, List<Ownership> owners, RecordState state) throws SQLException {
        if (updated == owners.size()) {
            return Collections.nCopies(updated, true);
        }
        return areIn(state, owners, read(owners.stream().map(Ownership::id).toList(), dialect.latest()));
    }

    private static List<Boolean> areIn(RecordState state, List<Ownership> owners, Map<RecordId, Row> rows) {
        return owners.stream()
                .map(owner -> {
                    Row row = rows.get(owner.id());
                    return row != null && row.isIn(state, owner);
                })
                .toList();
    }

    private Map<RecordId, Row> read(List<RecordId> ids, String ending) throws SQLException {
        return read(sql.select(ids, "result").add(ending));
    }

    private Map<RecordId, Row> read(Sql select) throws SQLException {
        Map<RecordId, Row> rows = new HashMap<>();
        dialect.byIndex(select, joined)
                .query(connection, Row::read)
                .forEach(row -> rows.put(row.record().id(), row));
        return rows;
    }

    private List<RecordId> ids(Sql select) throws SQLException {
        return dialect.byIndex(select, joined).query(connection, Row::readId);
    }

    private int update(Sql statement) throws SQLException {
        return dialect.update(connection, dialect.byIndex(statement, joined));
    }

    /** The most that the database's clock can have moved. */
    private Duration since(long sentAt) {
        return dialect.clockTick().plusNanos(System.nanoTime() - sentAt);
    }

    private static List<RecordId> idsOf(List<Claim> claims) {
        return claims.stream().map(Claim::id).toList();
    }

    /** Checks the size first as well, because a server may answer a packet that is too large by hanging up. */
    private int writeResult(Sql update, int size) throws SQLException {
        if (size > dialect.maxStatementBytes()) {
            throw new ResultTooLargeException(size, dialect.maxStatementBytes());
        }
        try {
            return update(update);
        } catch (SQLException e) {
            dialect.throwUnless(e, Fault.TOO_LARGE);
            throw new ResultTooLargeException(size);
        }
    }
}
