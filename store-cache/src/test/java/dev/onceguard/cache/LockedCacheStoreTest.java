package dev.onceguard.cache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Operation;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ReservationLostException;
import dev.onceguard.ResultCodec;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.store.Claim;
import dev.onceguard.store.IdempotencyStore.Renewal;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.RecordState;
import dev.onceguard.store.StoredRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import org.junit.jupiter.api.Test;

class LockedCacheStoreTest {

    private final Map<String, byte[]> entries = new ConcurrentHashMap<>();
    private final List<Duration> lives = new ArrayList<>();
    private final CachePool pool = new CachePool() {
        @Override
        public byte[] get(String key) {
            return entries.get(key);
        }

        @Override
        public void put(String key, byte[] value, Duration timeToLive) {
            entries.put(key, value);
            lives.add(timeToLive);
        }

        @Override
        public void remove(String key) {
            entries.remove(key);
        }

        @Override
        public Iterator<String> keys() {
            return entries.keySet().iterator();
        }
    };
    private final KeyLock locks = KeyLock.inProcess();
    private Instant now = Instant.EPOCH;
    private final LockedCacheStore store = LockedCacheStore.builder(pool, locks)
            .clock(() -> now)
            .lockTimeout(Duration.ofMillis(20))
            .build();
    private IdempotencyGuard guard = IdempotencyGuard.of(store);

    private <X extends Exception> String run(Operation<String, X> operation) throws X {
        return guard.run(
                        IdempotencyScope.of("s"),
                        IdempotencyKey.of("k"),
                        PayloadFingerprint.none(),
                        ResultCodec.string(),
                        operation)
                .value();
    }

    private String onlyKey() {
        return entries.keySet().iterator().next();
    }

    @Test
    void lockIsFreeWhileTheOperationRuns() {
        ReentrantLock lock = new ReentrantLock();
        List<String> asked = new ArrayList<>();
        guard = guard.using(LockedCacheStore.create(pool, KeyLock.of(key -> {
            asked.add(key);
            return lock;
        })));

        assertThat(run(reservation -> "locked: " + lock.isLocked())).isEqualTo("locked: false");

        assertThat(run(reservation -> "again")).isEqualTo("locked: false");
        assertThat(asked).as("the claim and the completion, and not the replay").containsExactly(onlyKey(), onlyKey());
    }

    @Test
    void lockThatIsNotFreeInTimeIsATypedErrorAndNothingRuns() throws Exception {
        run(reservation -> "first");
        String key = onlyKey();
        entries.clear();

        try (AutoCloseable held = locks.tryLock(key, Duration.ZERO)) {
            assertThatThrownBy(() -> run(reservation -> "second"))
                    .isInstanceOf(StoreUnavailableException.class)
                    .hasMessageContainingAll("did not run", "not free within 20 ms");
            assertThat(entries).isEmpty();
        }
        assertThat(run(reservation -> "third")).isEqualTo("third");
    }

    @Test
    void renewalSkipsAKeyWhoseLockIsTaken() throws Exception {
        Ownership owner = Ownership.of(RecordId.of(new byte[32]), 1, Duration.ofSeconds(1), Duration.ofSeconds(1));

        try (AutoCloseable held = locks.tryLock("onceguard:" + owner.id(), Duration.ZERO)) {
            assertThat(store.renewAll(List.of(owner))).containsExactly(Renewal.SKIPPED);
        }
    }

    @Test
    void claimWhoseLockExpiredDoesNotRun() {
        guard = guard.using(LockedCacheStore.create(pool, (key, wait) -> () -> {
            throw new IllegalMonitorStateException("expired");
        }));

        assertThatThrownBy(() -> run(reservation -> "first"))
                .isInstanceOf(StoreUnavailableException.class)
                .hasMessageContaining("did not run");
    }

    @Test
    void recordThatVanishesUnderItsOwnerIsALostReservation() {
        assertThatThrownBy(() -> run(reservation -> {
                    entries.clear();
                    return "first";
                }))
                .isInstanceOf(ReservationLostException.class);
        assertThat(entries).isEmpty();
    }

    @Test
    void entryLivesAsLongAsItsRecordRoundedUp() {
        guard = guard.toBuilder()
                .lease(Duration.ofSeconds(30))
                .retention(Duration.ofMillis(60_001))
                .build();

        run(reservation -> "first");

        assertThat(lives).containsExactly(Duration.ofSeconds(91), Duration.ofSeconds(61));
    }

    @Test
    void purgeTakesExpiredRecordsAndLeavesOthersEntries() {
        run(reservation -> "first");
        entries.put("onceguard:someone else's", new byte[] {7});
        assertThat(guard.purgeExpired()).isZero();
        now = now.plus(Duration.ofDays(1));

        assertThat(guard.purgeExpired()).isEqualTo(1);
        assertThat(entries).containsOnlyKeys("onceguard:someone else's");
    }

    @Test
    void noWrongBitOrMissingTailCausesASecondRun() {
        run(reservation -> "first");
        String key = onlyKey();
        byte[] good = entries.get(key);
        List<byte[]> damaged = new ArrayList<>();
        for (int bit = 0; bit < good.length * 8; bit++) {
            byte[] flipped = good.clone();
            flipped[bit / 8] ^= (byte) (1 << (bit % 8));
            damaged.addAll(List.of(flipped, Arrays.copyOf(good, bit / 8)));
        }

        for (byte[] value : damaged) {
            entries.put(key, value);
            assertThatThrownBy(() -> run(reservation -> "second"))
                    .isInstanceOf(StoreUnavailableException.class)
                    .hasMessageMatching(".*record .* (is damaged|has format).*");
        }
    }

    @Test
    void damagedRecordCostsOthersNeitherTheirRenewalNorTheirPurge() {
        List<Ownership> owners = new ArrayList<>();
        for (byte i = 0; i < 20; i++) {
            byte[] id = new byte[32];
            id[0] = i;
            owners.add(Ownership.of(RecordId.of(id), 1, Duration.ofSeconds(1), Duration.ofSeconds(1)));
            store.claim(Claim.of(owners.get(i), id, id, id));
        }
        String damaged = onlyKey();
        entries.put(damaged, new byte[] {1});

        assertThat(store.renewAll(owners))
                .containsOnlyOnce(Renewal.SKIPPED)
                .containsOnly(Renewal.SKIPPED, Renewal.RENEWED);
        now = now.plusSeconds(2);
        assertThatThrownBy(guard::purgeExpired)
                .isInstanceOf(StoreUnavailableException.class)
                .hasMessageContaining("is damaged");
        assertThat(entries).containsOnlyKeys(damaged);
    }

    @Test
    void formatOneIsFixed() {
        StoredRecord record = StoredRecord.builder()
                .id(RecordId.of(new byte[32]))
                .state(RecordState.FAILED)
                .token(-2)
                .attempt(3)
                .startedAt(Instant.ofEpochSecond(4, 5))
                .leaseEndsAt(Instant.ofEpochSecond(6))
                .expiresAt(Instant.ofEpochSecond(7))
                .fingerprint(new byte[] {8})
                .scope(new byte[] {9})
                .key(new byte[] {10})
                .result(new byte[] {11})
                .build();
        byte[] stored = HexFormat.of()
                .parseHex("0102" + "fffffffffffffffe" + "00000003" + "000000000000000400000005"
                        + "000000000000000600000000" + "000000000000000700000000" + "0000000108" + "0000000109"
                        + "000000010a" + "000000010b" + "57f5d9a4");

        assertThat(RecordFormat.encode(record)).isEqualTo(stored);
        assertThat(RecordFormat.decode(record.id(), stored))
                .usingRecursiveComparison()
                .isEqualTo(record);
    }

    @Test
    void badLockTimeoutNamesItsLimits() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> LockedCacheStore.builder(pool, locks)
                        .lockTimeout(Duration.ZERO)
                        .build())
                .withMessageContaining("from 1 ms to 1 hour");
    }
}
