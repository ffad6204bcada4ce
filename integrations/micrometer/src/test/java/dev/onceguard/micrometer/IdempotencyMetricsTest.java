package dev.onceguard.micrometer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ReservationLostException;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.store.IdempotencyStore;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Instant;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class IdempotencyMetricsTest {

    private static final IdempotencyScope SCOPE = IdempotencyScope.of("s3cret-caller");
    private static final IdempotencyKey KEY = IdempotencyKey.of("s3cret-key");

    private final MeterRegistry registry = new SimpleMeterRegistry();
    private final AtomicReference<Instant> now = new AtomicReference<>(Instant.EPOCH);
    private final AtomicBoolean down = new AtomicBoolean();
    private final IdempotencyStore store = CaffeineIdempotencyStore.builder()
            .clock(() -> {
                if (down.get()) {
                    throw new IllegalStateException("down");
                }
                return now.get();
            })
            .build();
    private final IdempotencyGuard guard = metered(store, registry);

    private static IdempotencyGuard metered(IdempotencyStore store, MeterRegistry registry) {
        return IdempotencyGuard.builder(store)
                .listener(IdempotencyMetrics.of(registry))
                .build();
    }

    @Test
    void callsAreTimedByOutcomeAndNoTagNamesAKeyOrCaller() throws Exception {
        for (int i = 0; i < 3; i++) {
            guard.runVoid(SCOPE, KEY, PayloadFingerprint.none(), reservation -> Thread.sleep(5));
        }
        guard.begin(SCOPE, KEY, PayloadFingerprint.of("other"));

        assertThat(Stream.of("executed", "replayed", "mismatch", "failed")
                        .map(outcome -> registry.timer("onceguard.calls", "outcome", outcome)
                                .count()))
                .containsExactly(1L, 2L, 1L, 0L);
        assertThat(registry.timer("onceguard.calls", "outcome", "executed").totalTime(TimeUnit.MILLISECONDS))
                .isGreaterThanOrEqualTo(5);
        assertThat(registry.getMeters())
                .noneMatch(meter -> meter.getId().toString().contains("s3cret"));
    }

    @Test
    void aLostReservationIsCounted() {
        assertThatThrownBy(() -> guard.runVoid(SCOPE, KEY, PayloadFingerprint.none(), stale -> {
                    now.set(Instant.EPOCH.plusSeconds(60));
                    guard.runVoid(SCOPE, KEY, PayloadFingerprint.none(), successor -> {});
                }))
                .isInstanceOf(ReservationLostException.class);

        assertThat(registry.get("onceguard.reservations.lost").counter().count())
                .isOne();
    }

    @Test
    void anUnrecordedResultIsCountedAndAgainWhenItArrives() throws Exception {
        guard.runVoid(SCOPE, KEY, PayloadFingerprint.none(), reservation -> down.set(true));
        assertThat(registry.get("onceguard.results.unrecorded").counter().count())
                .isOne();

        down.set(false);
        while (registry.get("onceguard.results.late").counter().count() < 1) {
            Thread.sleep(10);
        }
        assertThat(registry.get("onceguard.results.abandoned").counter().count())
                .isZero();
    }
}
