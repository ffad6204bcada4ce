package dev.onceguard.cache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.Run;
import dev.onceguard.StoreUnavailableException;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

/** What a caller of the guard sees when the store has no room. */
class FullStoreTest {

    private static final IdempotencyScope SCOPE = IdempotencyScope.of("orders");
    private static final Duration RETENTION = Duration.ofHours(1);
    private static final int MAXIMUM_BYTES = 10_000;

    private final AtomicReference<Instant> now = new AtomicReference<>(Instant.EPOCH);
    private final AtomicInteger runs = new AtomicInteger();
    private final IdempotencyGuard guard = IdempotencyGuard.builder(CaffeineIdempotencyStore.builder()
                    .clock(now::get)
                    .maximumBytes(MAXIMUM_BYTES)
                    .build())
            .retention(RETENTION)
            .maxRunTime(Duration.ZERO)
            .build();

    @Test
    void newKeyIsRefusedWith503AndDoesNotRun() {
        int admitted = fill();

        assertThatThrownBy(() -> run("one too many", "value"))
                .isInstanceOfSatisfying(
                        StoreUnavailableException.class,
                        e -> assertThat(e.httpStatus()).isEqualTo(503))
                .hasMessageContaining("maximumBytes of 10000");
        assertThat(runs).hasValue(admitted);
        assertThat(guard.find(SCOPE, IdempotencyKey.of("one too many"))).isEmpty();
    }

    @Test
    void everyAdmittedKeyReplaysUntilItExpiresWhateverThePressure() {
        int admitted = fill();
        now.set(Instant.EPOCH.plus(RETENTION).minusMillis(1));
        for (int i = 0; i < 1000; i++) {
            String key = "pressure " + i;
            assertThatThrownBy(() -> run(key, "value")).isInstanceOf(StoreUnavailableException.class);
        }
        assertThat(guard.purgeExpired()).isZero();

        for (int i = 0; i < admitted; i++) {
            assertThat(run(key(i), "other").value()).isEqualTo("value");
        }
        assertThat(runs).hasValue(admitted);
    }

    @Test
    void admittedRunStillCompletes() {
        String large = "x".repeat(MAXIMUM_BYTES / 2);

        Run<String> first = guard.run(
                SCOPE, IdempotencyKey.of("early"), PayloadFingerprint.none(), ResultCodec.string(), reservation -> {
                    fill();
                    return large;
                });

        assertThat(first.recorded()).isTrue();
        assertThat(run("early", "other").value()).isEqualTo(large);
    }

    @Test
    void expiryMakesRoomWithoutAPurge() {
        int admitted = fill();
        now.set(Instant.EPOCH.plus(RETENTION).plusSeconds(2));

        for (int i = 0; i < admitted; i++) {
            assertThat(run(key(admitted + i), "value").replayed()).isFalse();
        }
    }

    @Test
    void forgettingAKeyMakesRoom() {
        int admitted = fill();

        assertThat(guard.forget(SCOPE, IdempotencyKey.of(key(0)))).isTrue();

        assertThat(run(key(admitted), "value").replayed()).isFalse();
    }

    @Test
    void resultLargerThanTheStoreReachesItsCallerAndNeverRunsAgain() {
        String huge = "x".repeat(MAXIMUM_BYTES + 1);

        assertThat(run("huge", huge).value()).isEqualTo(huge);

        assertThatThrownBy(() -> run("huge", huge)).isInstanceOf(ResultUnavailableException.class);
        assertThat(runs).hasValue(1);
    }

    /** Returns how many keys went in before the first refusal. */
    private int fill() {
        AtomicInteger admitted = new AtomicInteger();
        assertThatThrownBy(() -> {
                    while (admitted.get() < MAXIMUM_BYTES) {
                        run(key(admitted.get()), "value");
                        admitted.incrementAndGet();
                    }
                })
                .isInstanceOf(StoreUnavailableException.class);
        assertThat(admitted).hasPositiveValue();
        return admitted.get();
    }

    private static String key(int number) {
        return "key " + (1000 + number);
    }

    private Run<String> run(String key, String value) {
        return guard.run(
                SCOPE, IdempotencyKey.of(key), PayloadFingerprint.none(), ResultCodec.string(), reservation -> {
                    runs.incrementAndGet();
                    return value;
                });
    }
}
