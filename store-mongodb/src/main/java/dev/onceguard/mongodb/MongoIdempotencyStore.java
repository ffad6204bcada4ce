package dev.onceguard.mongodb;

import static java.util.Objects.requireNonNull;

import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoDatabase;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.Completion;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.Removal;
import dev.onceguard.store.StoredRecord;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Keeps records in the collection {@code onceguard_records}. Whatever the client's settings, it writes to a majority, reads from the
 * primary, and gives each command five seconds, unless a joined transaction has a timeout of its own. Calls that overlap share
 * their commands. Thread-safe, and it needs no closing.
 */
public final class MongoIdempotencyStore implements IdempotencyStore {

    private static final Duration TIMEOUT = Duration.ofSeconds(5);
    private static final Duration SHORTEST_STALL = Duration.ofMillis(100);

    private final Expiries expiries = new Expiries();
    private final Reruns reruns = new Reruns();
    private final Commands commands;
    private final Records records;
    private final Scans scans;
    private final MergedCalls<Claim, ClaimResult> claims;
    private final MergedCalls<Completion, Boolean> completions;

    MongoIdempotencyStore(MongoDatabase database, Duration timeout) {
        this(database, timeout, SHORTEST_STALL);
    }

    MongoIdempotencyStore(MongoDatabase database, Duration timeout, Duration shortestStall) {
        commands = new Commands(database, timeout);
        records = new Records(commands, expiries);
        scans = new Scans(commands, expiries);
        claims = new MergedCalls<>(
                new MergedCalls.Kind<>(Claim::id, claim -> true, Groups::claim, records::claim),
                commands,
                shortestStall);
        completions = new MergedCalls<>(
                new MergedCalls.Kind<>(done -> done.owner().id(), Groups::isSmall, Groups::complete, records::complete),
                commands,
                shortestStall);
    }

    /** Returns a store on this database. It sends nothing yet. */
    public static MongoIdempotencyStore create(MongoDatabase database) {
        return new MongoIdempotencyStore(requireNonNull(database, "database"), TIMEOUT);
    }

    /**
     * Creates the collection, and the indexes by which MongoDB drops expired records. Every node may call it at every start. Without
     * it the store gives the same answers, but only a purge frees space.
     */
    public void migrate() {
        scans.createIndexes();
    }

    /**
     * Returns this store inside the session's open transaction, for {@code guard.using} or {@code reservation.completeIn}. The guard
     * then throws the driver's transient errors as they are, so that {@code withTransaction} tries again. That is how a duplicate
     * waits. An operation that fails aborts the transaction.
     *
     * @param session one of the same client as the store's database
     * @throws IllegalArgumentException if the session has no open transaction
     */
    public IdempotencyStore joining(ClientSession session) {
        return new JoinedStore(commands, expiries, reruns, session, JoinedStore.Retries.BY_DRIVER);
    }

    /** Joins a {@link ClientSession} of the same client for a framework, which retries nothing. A duplicate is told that its key is in progress. */
    @Override
    public Optional<IdempotencyStore> tryJoining(Object transaction) {
        return transaction instanceof ClientSession session
                        && session.hasActiveTransaction()
                        && commands.isOfSameClient(session)
                ? Optional.of(new JoinedStore(commands, expiries, reruns, session, JoinedStore.Retries.NONE))
                : Optional.empty();
    }

    @Override
    public ClaimResult claim(Claim claim) {
        return claims.send(claim);
    }

    @Override
    public List<ClaimResult> claimAll(List<Claim> claims) {
        return this.claims.sendAll(claims);
    }

    @Override
    public boolean complete(Ownership owner, byte[] result) {
        return completions.send(Completion.of(owner, result));
    }

    @Override
    public List<Boolean> completeAll(List<Completion> completions) {
        return this.completions.sendAll(completions);
    }

    @Override
    public boolean fail(Ownership owner) {
        return failAll(List.of(owner)).get(0);
    }

    @Override
    public List<Boolean> failAll(List<Ownership> owners) {
        return records.fail(owners);
    }

    @Override
    public boolean renew(Ownership owner, byte @Nullable [] steps) {
        return records.renew(owner, steps);
    }

    @Override
    public List<Renewal> renewAll(List<Ownership> owners) {
        return records.renewUnlessLocked(owners);
    }

    @Override
    public Optional<StoredRecord> find(RecordId id) {
        return records.find(id);
    }

    @Override
    public Removal remove(RecordId id) {
        return records.remove(id);
    }

    @Override
    public int purgeExpired(int limit) {
        return scans.purge(limit);
    }

    @Override
    public List<StoredRecord> unfinished(Duration olderThan, int limit) {
        return scans.unfinished(olderThan, limit);
    }

    @Override
    public Backlog backlog() {
        return scans.backlog();
    }

    @Override
    public long eraseResults(byte[] scopePrefix, byte[] replacement) {
        return scans.erase(scopePrefix, replacement);
    }

    @Override
    public <T> Optional<T> unwrap(Class<T> type) {
        return type == Expiries.class ? Optional.of(type.cast(expiries)) : IdempotencyStore.super.unwrap(type);
    }
}
