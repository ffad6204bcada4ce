package dev.onceguard.micrometer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.store.Completion;
import dev.onceguard.store.ForwardingIdempotencyStore;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class IdempotencyGaugesTest {

    private final MeterRegistry registry = new SimpleMeterRegistry();
    private final AtomicReference<Instant> now = new AtomicReference<>(Instant.EPOCH);
    private final AtomicLong nanos = new AtomicLong();
    private volatile Runnable beforeCount = () -> {};
    private volatile boolean takesResults = true;

    private final IdempotencyStore store =
            new ForwardingIdempotencyStore(
                    CaffeineIdempotencyStore.builder().clock(now::get).build()) {
                @Override
                public Backlog backlog() {
                    beforeCount.run();
                    return super.backlog();
                }

                @Override
                public boolean complete(Ownership owner, byte[] result) {
                    if (!takesResults) {
                        throw new IllegalStateException("down");
                    }
                    return super.complete(owner, result);
                }

                @Override
                public List<Boolean> completeAll(List<Completion> completions) {
                    return completions.stream()
                            .map(each -> complete(each.owner(), each.result()))
                            .toList();
                }
            };
    private final IdempotencyGuard guard = IdempotencyGuard.of(store);

    @AutoClose
    private final IdempotencyGauges gauges =
            new IdempotencyGauges(guard, Tags.empty(), Duration.ofMillis(5), nanos::get);

    @BeforeEach
    void bind() {
        gauges.bindTo(registry);
    }

    @Test
    void workThatIsRunningIsToldFromWorkThatHasStopped() {
        begin(guard.toBuilder().maxRunTime(Duration.ZERO).build(), "dead");
        pass(Duration.ofSeconds(90));
        try (Reservation running = begin(guard, "running")) {
            await().until(() -> count("stalled") == 1);

            assertThat(count("running")).isOne();
            assertThat(count("half_done")).isZero();
            assertThat(registry.get("onceguard.unfinished.oldest")
                            .tag("stage", "stalled")
                            .timeGauge()
                            .value(TimeUnit.SECONDS))
                    .isEqualTo(90);
        }
    }

    @Test
    void aScrapeDoesNotWaitForAStoreThatHangsAndAnOldReadingBecomesNaN() {
        CompletableFuture<Void> answer = new CompletableFuture<>();
        beforeCount = answer::join;
        assertThat(count("stalled")).isNaN();
        answer.complete(null);
        await().until(() -> count("stalled") == 0);

        CompletableFuture<Void> second = new CompletableFuture<>();
        beforeCount = second::join;
        pass(Duration.ofHours(1));
        await().until(() -> second.getNumberOfDependents() > 0);
        assertThat(count("stalled")).isZero();
        nanos.addAndGet(BacklogWatch.STALE_AFTER.toNanos());

        assertThat(count("stalled")).isNaN();
        second.complete(null);
    }

    @Test
    void aFailedReadingIsNaNUntilOneSucceeds() {
        await().until(() -> count("stalled") == 0);

        beforeCount = () -> {
            throw new IllegalStateException("down");
        };
        pass(Duration.ofHours(1));
        await().until(() -> Double.isNaN(count("stalled")));

        beforeCount = () -> {};
        pass(Duration.ofHours(1));
        await().until(() -> count("stalled") == 0);
    }

    @Test
    void aStoreThatCannotCountKeepsOnlyTheGaugeOfPendingResults() {
        beforeCount = () -> {
            throw new UnsupportedOperationException();
        };
        count("stalled");

        await().untilAsserted(() -> assertThat(registry.getMeters())
                .map(meter -> meter.getId().getName())
                .containsExactly("onceguard.results.pending"));
    }

    @Test
    void aPendingResultOfADerivedGuardShowsUntilTheStoreTakesIt() {
        IdempotencyGuard derived =
                guard.toBuilder().lease(Duration.ofSeconds(1)).build();
        takesResults = false;
        derived.complete(begin(derived, "k"), ResultCodec.string(), "done");
        assertThat(registry.get("onceguard.results.pending").gauge().value()).isOne();

        takesResults = true;
        await().until(() -> registry.get("onceguard.results.pending").gauge().value() == 0);
    }

    @Test
    void anExpiryInAnIdleStoreIsCountedOnceThoughTwoListenersFeedTheCounter() {
        IdempotencyGuard first =
                guard.toBuilder().listener(IdempotencyMetrics.of(registry)).build();
        IdempotencyGuard second =
                guard.toBuilder().listener(IdempotencyMetrics.of(registry)).build();
        first.fail(begin(first, "k1"));
        second.fail(begin(second, "k2"));
        pass(Duration.ofDays(2));

        second.backlog();

        assertThat(registry.get("onceguard.unfinished.expired")
                        .tag("stage", "failed")
                        .counter()
                        .count())
                .isEqualTo(2);
    }

    private void pass(Duration span) {
        now.updateAndGet(instant -> instant.plus(span));
    }

    private double count(String stage) {
        return registry.get("onceguard.unfinished").tag("stage", stage).gauge().value();
    }

    private static Reservation begin(IdempotencyGuard guard, String key) {
        return ((Outcome.Started)
                        guard.begin(IdempotencyScope.of("pay"), IdempotencyKey.of(key), PayloadFingerprint.none()))
                .reservation();
    }
}
