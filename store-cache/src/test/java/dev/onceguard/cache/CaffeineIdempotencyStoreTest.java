package dev.onceguard.cache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult.Kind;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.ResultTooLargeException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class CaffeineIdempotencyStoreTest {

    private static final int MAXIMUM_BYTES = 8_000;
    private static final int RECORD_OVERHEAD = 400;
    private static final Duration MINUTE = Duration.ofMinutes(1);

    private final AtomicReference<Instant> now = new AtomicReference<>(Instant.EPOCH);
    private final IdempotencyStore store = CaffeineIdempotencyStore.builder()
            .clock(now::get)
            .maximumBytes(MAXIMUM_BYTES)
            .build();

    @Test
    void everyByteIsGivenBackAfterConcurrentChurn() throws Exception {
        List<Callable<Integer>> churners = IntStream.range(0, 6)
                .<Callable<Integer>>mapToObj(seed -> () -> churn(new Random(seed)))
                .toList();
        ExecutorService threads = Executors.newFixedThreadPool(churners.size());
        int refusals = 0;
        try {
            for (Future<Integer> churner : threads.invokeAll(churners)) {
                refusals += churner.get();
            }
        } finally {
            threads.shutdownNow();
        }

        assertThat(refusals).as("claims refused by the full store").isPositive();
        assertEmptyOnceAllHasExpired();
    }

    @Test
    void expiredRecordWhoseKeyIsRefusedIsGivenBackOnlyOnce() {
        Ownership brief = Ownership.of(id(1), 1, Duration.ofMillis(1), Duration.ofMillis(1));
        store.claim(claim(brief, 0));
        store.claim(claim(owner(2), 0));
        store.complete(owner(2), new byte[MAXIMUM_BYTES]);
        pass(Duration.ofMillis(5));

        for (int i = 0; i < 3; i++) {
            assertThatThrownBy(() -> store.claim(claim(brief, 0))).isInstanceOf(StoreUnavailableException.class);
        }

        assertEmptyOnceAllHasExpired();
    }

    @Test
    void pauseDuringAWriteDoesNotShortenTheRecordsLife() {
        AtomicReference<Duration> pause = new AtomicReference<>(Duration.ofSeconds(1));
        IdempotencyStore pausing = CaffeineIdempotencyStore.builder()
                .clock(() -> now.updateAndGet(instant -> instant.plus(pause.get())))
                .build();
        pausing.claim(claim(owner(1), 0));
        pausing.complete(owner(1), new byte[1]);
        pause.set(Duration.ZERO);

        now.set(pausing.find(id(1)).orElseThrow().expiresAt().minusMillis(1));
        assertThat(pausing.find(id(1))).isPresent();
        pass(Duration.ofMillis(1));
        assertThat(pausing.find(id(1))).isEmpty();
    }

    @Test
    void purgeCountsWhatItDrops() {
        IntStream.range(0, 5).forEach(i -> store.claim(claim(owner(i), 0)));
        pass(Duration.ofHours(1));

        assertThat(store.purgeExpired(100)).isEqualTo(5);
        assertThat(store.purgeExpired(100)).isZero();
    }

    @Test
    void stepsLargerThanTheStoreAreRefusedAndChangeNothing() {
        store.claim(claim(owner(1), 0));

        assertThatThrownBy(() -> store.renew(owner(1), new byte[MAXIMUM_BYTES + 1]))
                .isInstanceOf(ResultTooLargeException.class);
        assertThat(store.find(id(1)).orElseThrow().result()).isNull();
    }

    @Test
    void builderNamesTheBadSetting() {
        for (long size : new long[] {0, -1}) {
            assertThatThrownBy(CaffeineIdempotencyStore.builder().maximumBytes(size)::build)
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessage("maximumBytes must be at least 1, but is " + size);
        }
        assertThatThrownBy(() -> CaffeineIdempotencyStore.builder().clock(null))
                .isInstanceOf(NullPointerException.class)
                .hasMessage("clock");
    }

    /** Returns how many claims were refused. */
    private int churn(Random random) {
        int refusals = 0;
        for (int i = 0; i < 20_000; i++) {
            Ownership owner = owner(random.nextInt(32));
            try {
                switch (random.nextInt(8)) {
                    case 0, 1 -> store.claim(claim(owner, random.nextInt(100)));
                    case 2 -> store.complete(owner, new byte[random.nextInt(500)]);
                    case 3 -> store.renew(owner, new byte[random.nextInt(500)]);
                    case 4 -> store.fail(owner);
                    case 5 -> store.remove(owner.id());
                    case 6 -> store.purgeExpired(10);
                    default -> pass(Duration.ofMillis(random.nextInt(4000)));
                }
            } catch (StoreUnavailableException full) {
                refusals++;
            }
        }
        return refusals;
    }

    /** Only a store that counts exactly zero bytes takes a record of its whole size and refuses one byte more. */
    private void assertEmptyOnceAllHasExpired() {
        pass(Duration.ofHours(1));
        int room = MAXIMUM_BYTES - RECORD_OVERHEAD;
        assertThatThrownBy(() -> store.claim(claim(owner(100), room + 1)))
                .isInstanceOf(StoreUnavailableException.class);
        assertThat(store.claim(claim(owner(100), room)).kind()).isEqualTo(Kind.STARTED);
    }

    private void pass(Duration span) {
        now.updateAndGet(instant -> instant.plus(span));
    }

    private static Claim claim(Ownership owner, int scopeBytes) {
        return Claim.of(owner, new byte[scopeBytes], new byte[0], new byte[32]);
    }

    private static Ownership owner(int number) {
        return Ownership.of(id(number), 1, MINUTE, MINUTE);
    }

    private static RecordId id(int number) {
        return RecordId.of(ByteBuffer.allocate(32).putInt(number).array());
    }
}
