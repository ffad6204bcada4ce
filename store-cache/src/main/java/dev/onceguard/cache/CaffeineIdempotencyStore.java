package dev.onceguard.cache;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.Removal;
import dev.onceguard.store.ResultTooLargeException;
import dev.onceguard.store.Rule;
import dev.onceguard.store.Rule.Decision;
import dev.onceguard.store.StoredRecord;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps records in this JVM's heap. They are not shared with other processes, and a restart forgets them. Thread-safe.
 *
 * <p>A record leaves only when it expires, since an evicted key would run again. So a full store refuses new keys,
 * while it goes on replaying old ones, and still takes the results of runs that it has let start.
 */
public final class CaffeineIdempotencyStore implements IdempotencyStore {

    /** What a record takes beyond its scope, key and result: its other fields and the cache's entry. */
    private static final int RECORD_OVERHEAD = 400;

    private final InstantSource clock;
    private final long maximumBytes;
    private final Cache<RecordId, StoredRecord> records;
    private final AtomicLong usedBytes = new AtomicLong();
    private final AtomicLong expiredCount = new AtomicLong();
    private final Expiries expiries = new Expiries();

    private CaffeineIdempotencyStore(InstantSource clock, long maximumBytes) {
        this.clock = clock;
        this.maximumBytes = maximumBytes;
        RecordExpiry expiry = new RecordExpiry(clock);
        records = Caffeine.newBuilder()
                .executor(Runnable::run)
                .ticker(expiry)
                .expireAfter(expiry)
                .<RecordId, StoredRecord>evictionListener((id, record, cause) -> {
                    usedBytes.addAndGet(-weigh(record));
                    expiredCount.incrementAndGet();
                    expiries.add(requireNonNull(record));
                })
                .build();
    }

    /** Returns an empty store with the {@linkplain Builder default settings}. */
    public static CaffeineIdempotencyStore create() {
        return builder().build();
    }

    /** Starts a store with the default settings. */
    public static Builder builder() {
        return new Builder();
    }

    @Override
    public ClaimResult claim(Claim claim) {
        if (usedBytes.get() + RECORD_OVERHEAD + claim.scope().length + claim.key().length > maximumBytes) {
            records.cleanUp();
        }
        return apply(claim.id(), (found, now) -> Rule.claim(found, claim, now));
    }

    @Override
    public boolean complete(Ownership owner, byte[] result) {
        checkSize(result);
        return apply(owner.id(), (found, now) -> Rule.complete(found, owner, result, now));
    }

    @Override
    public boolean fail(Ownership owner) {
        return apply(owner.id(), (found, now) -> Rule.fail(found, owner, now));
    }

    @Override
    public boolean renew(Ownership owner, byte @Nullable [] steps) {
        checkSize(steps);
        return apply(owner.id(), (found, now) -> Rule.renew(found, owner, steps, now));
    }

    @Override
    public Optional<StoredRecord> find(RecordId id) {
        return Rule.find(records.getIfPresent(id), clock.instant());
    }

    @Override
    public Removal remove(RecordId id) {
        while (true) {
            StoredRecord found = records.getIfPresent(id);
            Removal removal = Rule.remove(found, clock.instant());
            if (found == null || !removal.isRemoved()) {
                return removal;
            }
            if (records.asMap().remove(id, found)) {
                usedBytes.addAndGet(-weigh(found));
                return removal;
            }
        }
    }

    /** Drops what has expired, whatever the limit. Ordinary traffic does the same, so this store needs no purge. */
    @Override
    public int purgeExpired(int limit) {
        long before = expiredCount.get();
        records.cleanUp();
        int purged = Math.toIntExact(expiredCount.get() - before);
        expiries.deliver();
        return purged;
    }

    @Override
    public Backlog backlog() {
        // An idle store drops nothing by itself.
        purgeExpired(Integer.MAX_VALUE);
        Instant now = clock.instant();
        Backlog backlog = Backlog.empty();
        for (StoredRecord record : records.asMap().values()) {
            backlog = backlog.plus(record, now);
        }
        return backlog;
    }

    @Override
    public <T> Optional<T> unwrap(Class<T> type) {
        return Stream.of(this, expiries)
                .filter(type::isInstance)
                .map(type::cast)
                .findFirst();
    }

    @Override
    public List<StoredRecord> unfinished(Duration olderThan, int limit) {
        Instant now = clock.instant();
        return records.asMap().values().stream()
                .filter(record -> Rule.isUnfinished(record, olderThan, now))
                .sorted(Comparator.comparing(StoredRecord::startedAt))
                .limit(limit)
                .toList();
    }

    @Override
    public long eraseResults(byte[] scopePrefix, byte[] replacement) {
        long erased = 0;
        for (RecordId id : records.asMap().keySet()) {
            if (apply(id, (found, now) -> Rule.eraseResult(found, scopePrefix, replacement))) {
                erased++;
            }
        }
        return erased;
    }

    /** Records are immutable and compared by identity, so a write lands only on the very record that it was decided on. */
    private <T> T apply(RecordId id, BiFunction<@Nullable StoredRecord, Instant, Decision<T>> rule) {
        while (true) {
            // Quietly, since a read changes no deadline and nothing is evicted for being unused.
            StoredRecord found = records.policy().getIfPresentQuietly(id);
            Instant now = clock.instant();
            Decision<T> decision = rule.apply(found, now);
            StoredRecord next = decision.write().orElse(null);
            if (next == null || (found == null ? add(next) : replace(found, next, now))) {
                expiries.deliver();
                return decision.answer();
            }
        }
    }

    private boolean add(StoredRecord record) {
        // The refusal is thrown outside the cache's computation, so that an expired record under this id is dropped.
        StoredRecord present =
                records.asMap().computeIfAbsent(record.id(), id -> reserve(weigh(record)) ? record : null);
        if (present == null) {
            throw new StoreUnavailableException(
                    "The in-memory store is full at its maximumBytes of " + maximumBytes + ", and refuses"
                            + " new keys until records expire. Raise maximumBytes or shorten the retention.",
                    null);
        }
        return present == record;
    }

    private boolean reserve(long bytes) {
        return usedBytes.getAndUpdate(used -> used + bytes <= maximumBytes ? used + bytes : used) + bytes
                <= maximumBytes;
    }

    private boolean replace(StoredRecord found, StoredRecord next, Instant now) {
        boolean replaced = records.asMap().replace(found.id(), found, next);
        if (replaced) {
            usedBytes.addAndGet(weigh(next) - weigh(found));
            if (Rule.isExpired(found, now) && !Rule.isExpired(next, now)) {
                expiries.add(found);
            }
        }
        return replaced;
    }

    private void checkSize(byte @Nullable [] result) {
        if (result != null && result.length > maximumBytes) {
            throw new ResultTooLargeException(result.length, maximumBytes);
        }
    }

    private static long weigh(@Nullable StoredRecord record) {
        if (record == null) {
            return 0;
        }
        byte[] result = record.result();
        return (long) RECORD_OVERHEAD
                + record.scope().length
                + record.key().length
                + (result == null ? 0 : result.length);
    }

    /** Collects a store's settings. Not thread-safe. */
    public static final class Builder {

        private InstantSource clock = InstantSource.system();
        private long maximumBytes = Runtime.getRuntime().maxMemory() / 4;

        private Builder() {}

        /** Sets the clock that decides every deadline. The default is the system's. */
        public Builder clock(InstantSource clock) {
            this.clock = requireNonNull(clock, "clock");
            return this;
        }

        /**
         * Sets the size at which the store refuses new keys. A record counts as its scope, key and result, and 400 bytes
         * more. The default is a quarter of the maximum heap.
         */
        public Builder maximumBytes(long maximumBytes) {
            this.maximumBytes = maximumBytes;
            return this;
        }

        /**
         * Returns an empty store.
         *
         * @throws IllegalArgumentException if {@code maximumBytes} is not positive
         */
        public CaffeineIdempotencyStore build() {
            if (maximumBytes < 1) {
                throw new IllegalArgumentException("maximumBytes must be at least 1, but is " + maximumBytes);
            }
            return new CaffeineIdempotencyStore(clock, maximumBytes);
        }
    }
}
