package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Primary;

class ShutdownTest {

    private static final IdempotencyScope SCOPE = IdempotencyScope.of("shop");

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void closingWaitsForARunningOperationAndForBeansThatFinishTheirWork(boolean jpa) throws Exception {
        try (TestDatabase database = Database.POSTGRES.create()) {
            App app = new App(
                    jpa,
                    List.of(Payments.class, Drain.class),
                    "spring.datasource.url=" + database.url(),
                    "onceguard.jdbc.initialize-schema=always");
            IdempotencyGuard guard = app.bean(IdempotencyGuard.class);
            Reservation running = ((Outcome.Started) begin(guard, "running")).reservation();

            CompletableFuture<?> closing = CompletableFuture.runAsync(app::close);
            while (!CompletableFuture.supplyAsync(() -> isRefused(guard), task -> new Thread(task).start())
                    .get()) {
                Thread.sleep(20);
            }

            assertThat(guard.complete(running, ResultCodec.string(), "paid")).isTrue();
            closing.get();
            assertThat(database.queryLong("SELECT COUNT(*) FROM onceguard_records WHERE state = 1"))
                    .as("both operations, and the registration of one's name")
                    .isEqualTo(3);
        }
    }

    @Test
    void aDerivedGuardBeanDoesNotStopItsOriginEarly() {
        App app = new App(false, List.of(Guards.class));
        List<Outcome> outcomes = app.bean(Guards.class).outcomes;

        app.close();

        assertThat(outcomes).singleElement().isInstanceOf(Outcome.Started.class);
    }

    private static boolean isRefused(IdempotencyGuard guard) {
        return catchThrowable(() -> begin(guard, "running")) instanceof StoreUnavailableException;
    }

    private static Outcome begin(IdempotencyGuard guard, String key) {
        return guard.begin(SCOPE, IdempotencyKey.of(key), PayloadFingerprint.none());
    }

    static class Guards {
        final List<Outcome> outcomes = new ArrayList<>();

        @Bean
        @Primary
        IdempotencyGuard guard() {
            return IdempotencyGuard.of(CaffeineIdempotencyStore.create());
        }

        @Bean
        DisposableBean payouts(IdempotencyGuard guard) {
            return () -> {
                outcomes.add(begin(guard, "last"));
                guard.fail(((Outcome.Started) outcomes.get(0)).reservation());
            };
        }

        @Bean
        IdempotencyGuard refundGuard(IdempotencyGuard guard) {
            return guard.toBuilder().retention(Duration.ofDays(30)).build();
        }
    }

    static class Payments {
        @Idempotent(key = "#key", scope = "'shop'")
        public String pay(String key) {
            return "paid";
        }
    }

    record Drain(Payments payments) implements DisposableBean {
        @Override
        public void destroy() {
            payments.pay("last");
        }
    }
}
