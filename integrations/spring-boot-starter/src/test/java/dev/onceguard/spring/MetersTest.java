package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.spring.OnCallApplication.Billing;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Primary;

/** Boot's own registries, with a binder and a handler that need the guard, as an application's may. */
class MetersTest {

    static class NeedsTheGuard {
        @Bean
        MeterBinder binder(IdempotencyGuard guard) {
            return registry -> {};
        }

        @Bean
        ObservationHandler<Observation.Context> handler(IdempotencyGuard guard) {
            return context -> false;
        }
    }

    static class OwnGuards {
        @Bean
        @Primary
        IdempotencyGuard own() {
            return IdempotencyGuard.of(CaffeineIdempotencyStore.create());
        }

        @Bean
        IdempotencyGuard derived(IdempotencyGuard own) {
            return own.toBuilder().retention(Duration.ofDays(2)).build();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aGuardHasGaugesAndEachCallIsObservedOnce(boolean own) {
        List<Class<?>> beans = own
                ? List.of(Billing.class, NeedsTheGuard.class, OwnGuards.class)
                : List.of(Billing.class, NeedsTheGuard.class);
        try (App app = new App(false, beans)) {
            app.bean(Billing.class).count("k1");
            app.context
                    .getBean(own ? "derived" : "idempotencyGuard", IdempotencyGuard.class)
                    .run(
                            IdempotencyScope.of("ann"),
                            IdempotencyKey.of("k1"),
                            PayloadFingerprint.none(),
                            ResultCodec.string(),
                            reservation -> "");

            MeterRegistry registry = app.bean(MeterRegistry.class);
            assertThat(registry.get("onceguard.call").timer().count()).isEqualTo(2);
            assertThat(registry.get("onceguard.results.pending").gauge().value())
                    .isZero();
        }
    }
}
