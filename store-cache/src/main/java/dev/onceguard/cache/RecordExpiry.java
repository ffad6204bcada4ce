package dev.onceguard.cache;

import com.github.benmanes.caffeine.cache.Expiry;
import com.github.benmanes.caffeine.cache.Ticker;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.StoredRecord;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.concurrent.TimeUnit;

/**
 * Tells Caffeine the store's time and when each record expires. A record's life counts from the time that Caffeine
 * passes in: with a second reading of the clock, a pause between the two would drop the record early.
 */
final class RecordExpiry implements Ticker, Expiry<RecordId, StoredRecord> {

    private final InstantSource clock;
    private final Instant origin;

    RecordExpiry(InstantSource clock) {
        this.clock = clock;
        origin = clock.instant();
    }

    @Override
    public long read() {
        return nanosBetween(origin, clock.instant());
    }

    @Override
    public long expireAfterCreate(RecordId id, StoredRecord record, long currentTime) {
        return nanosBetween(origin.plusNanos(currentTime), record.expiresAt());
    }

    @Override
    public long expireAfterUpdate(RecordId id, StoredRecord record, long currentTime, long currentDuration) {
        return expireAfterCreate(id, record, currentTime);
    }

    @Override
    public long expireAfterRead(RecordId id, StoredRecord record, long currentTime, long currentDuration) {
        return currentDuration;
    }

    private static long nanosBetween(Instant from, Instant to) {
        return TimeUnit.NANOSECONDS.convert(
                Duration.ofSeconds(to.getEpochSecond() - from.getEpochSecond(), to.getNano() - from.getNano()));
    }
}
