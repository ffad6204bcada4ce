package dev.onceguard.store;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import java.util.function.Supplier;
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

    /** Counts the records that have a {@linkplain Rule#stage stage}, in memory that does not grow with them. Optional: the default throws. */
    default Backlog backlog() {
        throw new UnsupportedOperationException(getClass().getName() + " cannot count its unfinished records");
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
     * Like {@link #pinned}, for an event loop. It chooses the calling thread's database without blocking, and another thread
     * gets the pinned store from what it returns. Override it if {@code pinned}, which the default calls at once, can block.
     */
    default Supplier<IdempotencyStore> pinLater() {
        IdempotencyStore pinned = pinned();
        return () -> pinned;
    }

    /** Returns a {@linkplain #pinned pinned} store for each database that a purge would cover. The default returns the one. */
    default List<IdempotencyStore> databases() {
        return List.of(pinned());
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
     * its {@link Expiries}, or a {@code TransactionSupport} for the transactions that it can see. The default finds only this store.
     */
    default <T> Optional<T> unwrap(Class<T> type) {
        return type.isInstance(this) ? Optional.of(type.cast(this)) : Optional.empty();
    }

    /**
     * Where records are kept. A store with a database per tenant {@linkplain #unwrap unwraps} to one when it is pinned or joined, so
     * that the guard can tell whether a transaction is on the database of an attempt.
     */
    interface Location {}

    /**
     * Thrown by a joined store for a failure by which its driver knows to run the whole transaction again. The guard throws the cause
     * as it is, where any other failure becomes a {@code StoreUnavailableException}.
     */
    final class RetryTransactionException extends RuntimeException {

        private static final long serialVersionUID = 1L;

        /** Carries the driver's own exception. */
        public RetryTransactionException(RuntimeException cause) {
            super(cause);
        }
    }

    /** Where unfinished work stands. */
    enum Stage {
        /** Its lease is running. */
        RUNNING,
        /** Its lease is over, and no attempt has ended it: the owner died, is cut off or has passed {@code maxRunTime}. */
        STALLED,
        /** It failed after a step or a commit. */
        HALF_DONE,
        /** It failed with no step or commit on record. */
        FAILED
    }

    /** How much unfinished work is at each stage, and how old it is. Immutable. */
    final class Backlog {

        private record Part(long count, Duration oldest) {}

        private static final Part NOTHING = new Part(0, Duration.ZERO);
        private static final Backlog EMPTY = new Backlog(new EnumMap<>(Stage.class));

        private final EnumMap<Stage, Part> parts;

        private Backlog(EnumMap<Stage, Part> parts) {
            this.parts = parts;
        }

        /** Returns a backlog with nothing in it. */
        public static Backlog empty() {
            return EMPTY;
        }

        /** Returns this one with so many more records, of which the first started {@code oldest} ago. */
        public Backlog plus(Stage stage, long count, Duration oldest) {
            EnumMap<Stage, Part> sum = new EnumMap<>(parts);
            sum.put(stage, new Part(count(stage) + count, Collections.max(List.of(oldest(stage), oldest))));
            return new Backlog(sum);
        }

        /** Returns this one with the record, if that is unfinished at the store's time {@code now}. */
        public Backlog plus(StoredRecord found, Instant now) {
            return Rule.isExpired(found, now)
                    ? this
                    : Rule.stage(found, now)
                            .map(stage -> plus(stage, 1, Duration.between(found.startedAt(), now)))
                            .orElse(this);
        }

        /** Returns the sum of the two. */
        public Backlog plus(Backlog other) {
            Backlog sum = this;
            for (Stage stage : other.parts.keySet()) {
                sum = sum.plus(stage, other.count(stage), other.oldest(stage));
            }
            return sum;
        }

        /** How many records are at this stage. */
        public long count(Stage stage) {
            return parts.getOrDefault(stage, NOTHING).count();
        }

        /** How long before the count the oldest of them first started, or zero if there is none. */
        public Duration oldest(Stage stage) {
            return parts.getOrDefault(stage, NOTHING).oldest();
        }

        @Override
        public String toString() {
            return "Backlog" + parts;
        }
    }

    /**
     * Carries unfinished records that have expired from a store to its guards. A store that sees them go {@linkplain #unwrap unwraps}
     * to one of these. Thread-safe.
     */
    final class Expiries {

        private final Queue<StoredRecord> gone = new ConcurrentLinkedQueue<>();
        private final Map<Class<?>, Consumer<StoredRecord>> watchers = new ConcurrentHashMap<>();

        /** Makes one that nobody watches. */
        public Expiries() {}

        /**
         * Notes an expired record that this very call has removed or replaced, so that no other node does. It ignores one that had
         * completed, and may be called under a lock.
         */
        public void add(StoredRecord expired) {
            if (expired.state() != RecordState.COMPLETED) {
                gone.add(expired);
            }
        }

        /** Tells the watchers of what was added. They may use the store, so call it with no lock or connection in hand. */
        public void deliver() {
            for (StoredRecord expired; (expired = gone.poll()) != null; ) {
                for (Consumer<StoredRecord> watcher : watchers.values()) {
                    watcher.accept(expired);
                }
            }
        }

        /** Returns the one watcher of this class, which is made on first use. It must not throw. */
        public <T extends Consumer<StoredRecord>> T watcher(Class<T> type, Supplier<T> maker) {
            return type.cast(watchers.computeIfAbsent(type, unused -> maker.get()));
        }
    }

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
