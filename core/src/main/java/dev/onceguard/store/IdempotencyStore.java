package dev.onceguard.store;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one record per key. Applications call the guard, not this port.
 *
 * <p>Each method does what the method of the same name in {@link Rule} decides, atomically for one record, on the
 * store's own clock, and may be called from any thread. A record past its expiry counts as absent, purged or not. A
 * store that cannot answer throws any unchecked exception; it never guesses.
 *
 * <p>Arrays cross this port without being copied, so neither side may change one. The batch forms take distinct ids,
 * answer in the order asked, and need to be atomic only per record.
 *
 * <p>To decorate a store, extend {@link ForwardingIdempotencyStore}.
 */
public interface IdempotencyStore {

    /** Takes the key if it is free, or says why it is not. */
    ClaimResult claim(Claim claim);

    /**
     * Stores the result and ends the lease. Repeating it with the same token succeeds and changes nothing.
     *
     * @return false if the caller no longer owns the record
     * @throws ResultTooLargeException if this store can never hold a result of this size
     */
    boolean complete(Ownership owner, byte[] result);

    /**
     * Ends the lease so that the same payload may run again. Stored steps stay.
     *
     * @return false if the record is not in progress under the caller's token
     */
    boolean fail(Ownership owner);

    /**
     * Starts the lease afresh.
     *
     * @param steps replaces the stored steps, or null to leave them
     * @return false if the record is not in progress under the caller's token
     * @throws ResultTooLargeException if this store can never hold steps of this size
     */
    boolean renew(Ownership owner, byte @Nullable [] steps);

    /** Returns the record, unless it is absent or expired. */
    Optional<StoredRecord> find(RecordId id);

    /** Removes the record, unless its lease is running. */
    Removal remove(RecordId id);

    /**
     * Removes one batch of expired records. A store that drops them by itself may do nothing.
     *
     * @return how many went: {@code limit} tells the guard to call again, and fewer that none is left to take
     */
    int purgeExpired(int limit);

    /**
     * Like {@link #renew} with steps, whose first {@code stored} bytes are the record's steps so far unless those were erased.
     * A store that sends only the rest keeps an operation's traffic linear in its steps. A repeat must change nothing. The
     * default sends them all.
     */
    default boolean extendSteps(Ownership owner, byte[] steps, int stored) {
        return renew(owner, steps);
    }

    /** Claims several keys. The default claims them one by one. */
    default List<ClaimResult> claimAll(List<Claim> claims) {
        return claims.stream().map(this::claim).toList();
    }

    /** Completes several records. The default completes them one by one. */
    default List<Boolean> completeAll(List<Completion> completions) {
        return completions.stream()
                .map(completion -> complete(completion.owner(), completion.result()))
                .toList();
    }

    /** Fails several records. The default fails them one by one. */
    default List<Boolean> failAll(List<Ownership> owners) {
        return owners.stream().map(this::fail).toList();
    }

    /**
     * Renews several leases, and skips those that are locked or out of reach, so that one does not cost the rest theirs.
     * The default renews them one by one, and throws only if every one does.
     */
    default List<Renewal> renewAll(List<Ownership> owners) {
        List<Renewal> renewals = new ArrayList<>();
        RuntimeException failure = null;
        for (Ownership owner : owners) {
            try {
                renewals.add(renew(owner, null) ? Renewal.RENEWED : Renewal.LOST);
            } catch (RuntimeException e) {
                failure = e;
                renewals.add(Renewal.SKIPPED);
            }
        }
        if (failure != null && renewals.stream().allMatch(Renewal.SKIPPED::equals)) {
            throw failure;
        }
        return renewals;
    }

    /**
     * Lists up to {@code limit} records that are {@linkplain Rule#isUnfinished unfinished}, the earliest start first. Their
     * steps may be left out. Optional: the default throws.
     */
    default List<StoredRecord> unfinished(Duration olderThan, int limit) {
        throw new UnsupportedOperationException(getClass().getName() + " cannot list its records");
    }

    /**
     * Applies {@link Rule#eraseResult} to every record, each atomically. Optional: the default throws.
     *
     * @return how many records changed
     */
    default long eraseResults(byte[] scopePrefix, byte[] replacement) {
        throw new UnsupportedOperationException(getClass().getName() + " cannot erase results by scope");
    }

    /**
     * Whether this store writes in the caller's open transaction. The guard then calls it only from the caller's
     * thread, never renews, and throws every failure. The default is false.
     */
    default boolean joinsTransaction() {
        return false;
    }

    /**
     * Returns the store that serves the calling thread, in a form that any thread may use. The guard asks once per call,
     * and sends that call's claim, renewals and result there. A store that picks a database by thread returns one and the
     * same object for each database. The default returns this store.
     */
    default IdempotencyStore pinned() {
        return this;
    }

    /**
     * Returns this store inside an open transaction, or empty if it cannot join one of that kind, which is the default.
     *
     * @param transaction what stands for it, such as a {@code java.sql.Connection}
     */
    default Optional<IdempotencyStore> tryJoining(Object transaction) {
        return Optional.empty();
    }

    /**
     * Finds this store, or what stands behind it, by type: the store that a decorator wraps, a store's {@code DataSource},
     * or a {@code TransactionSupport} for the transactions that it can see. The default finds only this store.
     */
    default <T> Optional<T> unwrap(Class<T> type) {
        return type.isInstance(this) ? Optional.of(type.cast(this)) : Optional.empty();
    }

    /**
     * Where records are kept. A store with a database per tenant {@linkplain #unwrap unwraps} to one when it is pinned or joined, so
     * that the guard can tell whether a transaction is on the database of an attempt.
     */
    interface Location {}

    /** What became of one lease in {@link #renewAll}. */
    enum Renewal {
        /** The lease started afresh. */
        RENEWED,
        /** The record was busy or out of reach. The guard tries again soon. */
        SKIPPED,
        /** The record is not in progress under the caller's token. */
        LOST
    }
}
