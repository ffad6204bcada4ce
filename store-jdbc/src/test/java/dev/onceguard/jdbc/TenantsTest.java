package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.PAYLOAD;
import static dev.onceguard.jdbc.Fixture.SCOPE;
import static dev.onceguard.jdbc.Fixture.begin;
import static dev.onceguard.jdbc.Fixture.run;
import static dev.onceguard.jdbc.Tenancy.TENANTS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.Outcome;
import dev.onceguard.PurgeSchedule;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import dev.onceguard.store.ForwardingIdempotencyStore;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.Threads;
import java.sql.Connection;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.CsvSource;

/** The tenants use equal scopes and keys throughout. */
@ParameterizedClass
@CsvSource({
    "MYSQL_9, ROUTER",
    "MYSQL_9, SWITCHING",
    "MYSQL_9, HAND_WRITTEN_SWITCHING",
    "MARIADB, SWITCHING",
    "POSTGRES, ROUTER_BEHIND_JDBI",
    "POSTGRES, SWITCHING_WITHOUT_AUTO_COMMIT",
    "H2, DECORATED_ROUTER",
    "H2, SWITCHING"
})
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class TenantsTest {

    enum SetUp {
        ROUTER,
        ROUTER_BEHIND_JDBI,
        DECORATED_ROUTER,
        SWITCHING,
        SWITCHING_WITHOUT_AUTO_COMMIT,
        HAND_WRITTEN_SWITCHING
    }

    @Parameter(0)
    Database server;

    @Parameter(1)
    SetUp setUp;

    private Tenancy tenancy;
    private DataSource source;
    private JdbcIdempotencyStore store;
    private IdempotencyGuard guard;

    @BeforeEach
    void migrateForOneTenant() throws Exception {
        tenancy = new Tenancy(server);
        source = switch (setUp) {
            case ROUTER, ROUTER_BEHIND_JDBI, DECORATED_ROUTER -> tenancy.router();
            case SWITCHING -> tenancy.switching(true);
            case SWITCHING_WITHOUT_AUTO_COMMIT -> tenancy.switching(false);
            case HAND_WRITTEN_SWITCHING -> tenancy.handWrittenSwitching();
        };
        store = setUp == SetUp.ROUTER_BEHIND_JDBI
                ? JdbcIdempotencyStore.create(Jdbi.create(source))
                : JdbcIdempotencyStore.create(source);
        tenancy.as("north", Executors.callable(store::migrate));
        guard = IdempotencyGuard.of(setUp == SetUp.DECORATED_ROUTER ? new ForwardingIdempotencyStore(store) {} : store);
    }

    @AfterEach
    void dropDatabases() {
        tenancy.close();
    }

    @Test
    void callersAtOnceGetTheirOwnTenantsAnswerFromOneRun() throws Exception {
        IdempotencyGuard patient =
                guard.toBuilder().waitForResult(Duration.ofSeconds(30)).build();
        AtomicInteger runs = new AtomicInteger();
        int keys = 40;

        Threads.race(
                16,
                thread -> tenancy.as(TENANTS.get(thread % 2), () -> {
                    String tenant = TENANTS.get(thread % 2);
                    for (int i = 0; i < keys; i++) {
                        Run<String> run =
                                OrdersTest.guarded(patient, "k" + (i + thread / 2 * 5) % keys, reservation -> {
                                    runs.incrementAndGet();
                                    return tenant;
                                });
                        assertThat(run.value()).isEqualTo(tenant);
                    }
                    return null;
                }));

        assertThat(runs).hasValue(2 * keys);
        assertThat(TENANTS).map(tenancy::records).containsOnly((long) keys);
    }

    @Test
    void aLeaseIsRenewedAndAFutureCompletedInItsCallersDatabase() throws Exception {
        CompletableFuture<String> work = new CompletableFuture<>();
        IdempotencyGuard brief = guard.toBuilder().lease(Duration.ofMillis(600)).build();
        CompletableFuture<Run<String>> first = tenancy.as(
                "south",
                () -> brief.runAsync(SCOPE, IdempotencyKey.of("k1"), PAYLOAD, ResultCodec.string(), r -> work));
        Instant firstEnd = leaseEnd();

        OrdersTest.await(() -> leaseEnd().isAfter(firstEnd));
        tenancy.as("north", () -> work.complete("south's"));

        assertThat(first.join().recorded()).isTrue();
        assertThat(tenancy.as("south", () -> run(guard, "k1", "again").value())).isEqualTo("south's");
        assertThat(tenancy.records("north")).isZero();
    }

    @Test
    void aBatchMayEndAfterItsTenantIsGone() throws Exception {
        Map<Reservation, String> values = new HashMap<>();
        for (String key : List.of("k1", "k2")) {
            values.put(((Outcome.Started) tenancy.as("south", () -> begin(guard, key))).reservation(), key);
        }

        assertThat(guard.completeAll(values, ResultCodec.string())).isEmpty();

        assertThat(tenancy.as("south", () -> run(guard, "k2", "again").value())).isEqualTo("k2");
    }

    @Test
    void theScheduledPurgeReachesEveryTenantEvenOneThatOnlyJoins() throws Exception {
        IdempotencyGuard forgetful =
                guard.toBuilder().retention(Duration.ofMillis(1)).build();
        tenancy.as("north", () -> run(forgetful, "k1", "north"));
        tenancy.as("south", () -> {
            try (Connection tx = source.getConnection()) {
                tx.setAutoCommit(false);
                run(forgetful.using(store.joining(tx)), "k1", "south");
                tx.commit();
                return null;
            }
        });
        assertThat(TENANTS).map(tenancy::records).containsOnly(1L);

        try (PurgeSchedule purge = guard.purgeEvery(Duration.ofMillis(20))) {
            OrdersTest.await(() -> tenancy.records("north") + tenancy.records("south") == 0);
        }
    }

    private Instant leaseEnd() throws Exception {
        return tenancy.as("south", () -> guard.find(SCOPE, IdempotencyKey.of("k1")))
                .orElseThrow()
                .leaseEndsAt();
    }
}
