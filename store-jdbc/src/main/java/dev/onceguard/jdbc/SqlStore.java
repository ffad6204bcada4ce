package dev.onceguard.jdbc;

import dev.onceguard.jdbc.internal.record.Chunks;
import dev.onceguard.jdbc.internal.record.Claiming;
import dev.onceguard.jdbc.internal.record.Erasure;
import dev.onceguard.jdbc.internal.record.RecordTable;
import dev.onceguard.jdbc.internal.record.Scans;
import dev.onceguard.jdbc.internal.record.Work;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.Completion;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.Removal;
import dev.onceguard.store.StoredRecord;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The port in terms of {@link RecordTable}, whichever connection it is on. A single call is a batch of one. */
abstract class SqlStore implements IdempotencyStore {

    interface Action<T> {
        T on(RecordTable records) throws SQLException;
    }

    abstract <T> T run(Connections.Purpose purpose, Work<T> work);

    abstract Expiries expiries();

    final <T> T run(Work<T> work) {
        return run(Connections.Purpose.CALLER, work);
    }

    /** An owner's work that sends up to so many bytes. */
    <T> T write(long bytes, Work<T> work) {
        return run(Connections.Purpose.OWNER, work);
    }

    @Override
    public ClaimResult claim(Claim claim) {
        return claimAll(List.of(claim)).get(0);
    }

    @Override
    public List<ClaimResult> claimAll(List<Claim> claims) {
        return Chunks.send(claims, Claim::id, Claiming::bytesOf, this::claimChunk);
    }

    List<ClaimResult> claimChunk(List<Claim> chunk) {
        return withRecords(records -> records.claiming().claim(chunk));
    }

    @Override
    public boolean complete(Ownership owner, byte[] result) {
        return completeAll(List.of(Completion.of(owner, result))).get(0);
    }

    @Override
    public List<Boolean> completeAll(List<Completion> completions) {
        return Chunks.send(
                completions,
                completion -> completion.owner().id(),
                completion -> completion.result().length,
                chunk -> write(RecordTable.bytesOf(chunk), on(records -> records.complete(chunk))));
    }

    @Override
    public boolean fail(Ownership owner) {
        return failAll(List.of(owner)).get(0);
    }

    @Override
    public List<Boolean> failAll(List<Ownership> owners) {
        return Chunks.send(owners, Ownership::id, owner -> 0, chunk -> asOwner(records -> records.fail(chunk)));
    }

    @Override
    public boolean renew(Ownership owner, byte @Nullable [] steps) {
        return write(steps == null ? 0 : steps.length, on(records -> records.renew(owner, steps)));
    }

    @Override
    public boolean extendSteps(Ownership owner, byte[] steps, int stored) {
        return write(steps.length, on(records -> records.extendSteps(owner, steps, stored)));
    }

    @Override
    public List<Renewal> renewAll(List<Ownership> owners) {
        return Chunks.send(
                owners, Ownership::id, owner -> 0, chunk -> asOwner(records -> records.renewUnlocked(chunk)));
    }

    @Override
    public Optional<StoredRecord> find(RecordId id) {
        return withRecords(records -> records.find(id));
    }

    @Override
    public Removal remove(RecordId id) {
        return withRecords(records -> records.remove(id));
    }

    @Override
    public int purgeExpired(int limit) {
        return reportingExpiries(() -> withRecords(records -> records.purge(limit)));
    }

    @Override
    public List<StoredRecord> unfinished(Duration olderThan, int limit) {
        return new Scans(this::run).unfinished(olderThan, limit);
    }

    @Override
    public Backlog backlog() {
        return new Scans(this::run).backlog();
    }

    @Override
    public long eraseResults(byte[] scopePrefix, byte[] replacement) {
        return new Erasure(this::run, joinsTransaction(), scopePrefix, replacement).run();
    }

    static <T> Optional<T> firstOf(Class<T> type, @Nullable Object... parts) {
        return Stream.of(parts).filter(type::isInstance).map(type::cast).findFirst();
    }

    /** Reports once the connection is back, since a listener may use the store. */
    final <T> T reportingExpiries(Supplier<T> call) {
        try {
            return call.get();
        } finally {
            expiries().deliver();
        }
    }

    final <T> T withRecords(Action<T> action) {
        return run(on(action));
    }

    private <T> T asOwner(Action<T> action) {
        return run(Connections.Purpose.OWNER, on(action));
    }

    private <T> Work<T> on(Action<T> action) {
        return (connection, dialect) -> action.on(new RecordTable(connection, dialect, joinsTransaction(), expiries()));
    }
}
