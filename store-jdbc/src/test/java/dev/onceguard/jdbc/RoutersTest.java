package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.migrated;
import static dev.onceguard.jdbc.Fixture.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyEvent;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.Outcome;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.ForwardingIdempotencyStore;
import dev.onceguard.store.IdempotencyStore.Stage;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import dev.onceguard.testservers.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;

class RoutersTest {

    private final Tenancy tenancy = new Tenancy(Database.H2);

    @AfterEach
    void dropDatabases() {
        tenancy.close();
    }

    @Test
    void aRouterThatCannotBePinnedIsRefusedBeforeTheClaim() throws Exception {
        List<IdempotencyEvent> events = new ArrayList<>();
        IdempotencyGuard guard = IdempotencyGuard.builder(migrated(tenancy.handWrittenRouter()))
                .listener(events::add)
                .build();

        assertThatThrownBy(() -> tenancy.as("south", () -> run(guard, "k1", "south")))
                .isInstanceOf(StoreUnavailableException.class)
                .hasMessageContainingAll("did not run", "unwrap()", "guard.using(store)");

        assertThat(events).map(IdempotencyEvent::kind).containsExactly(IdempotencyEvent.Kind.STORE_UNAVAILABLE);
        assertThat(tenancy.records("north")).isZero();
    }

    @Test
    void aWrapperThatHidesTheTenantsIsRefused() throws Exception {
        IdempotencyGuard guard = IdempotencyGuard.of(Fixture.hiding(migrated(tenancy.handWrittenSwitching())));

        assertThatThrownBy(() -> tenancy.as("south", () -> run(guard, "k1", "south")))
                .isInstanceOf(StoreUnavailableException.class)
                .hasMessageContaining("ForwardingIdempotencyStore");
        assertThat(run(guard, "k1", "the default").recorded()).isTrue();
    }

    @Test
    void aPurgeCoversTenantsThatThisProcessHasNotServedAndPassesOverThoseWithoutATable() throws Exception {
        DataSource router = tenancy.router();
        IdempotencyGuard earlier = IdempotencyGuard.builder(migrated(router))
                .retention(Duration.ofMillis(1))
                .build();
        tenancy.as("south", () -> run(earlier, "k1", "south"));
        IdempotencyGuard restarted = IdempotencyGuard.of(JdbcIdempotencyStore.create(router));

        assertThat(Threads.start(() -> {
                    OrdersTest.await(() -> restarted.purgeExpired() == 1);
                    return tenancy.records("south");
                }))
                .succeedsWithin(Duration.ofSeconds(20))
                .isEqualTo(0L);
    }

    @Test
    void theBacklogCoversEveryTenantThroughADecoratorFromAThreadThatHasNone() throws Exception {
        DataSource router = tenancy.router();
        IdempotencyGuard earlier = IdempotencyGuard.of(migrated(router));
        for (String tenant : Tenancy.TENANTS) {
            earlier.fail(tenancy.as(tenant, () -> ((Outcome.Started) Fixture.begin(earlier, "k1")).reservation()));
        }
        IdempotencyGuard restarted =
                IdempotencyGuard.of(new ForwardingIdempotencyStore(JdbcIdempotencyStore.create(router)) {});

        assertThat(restarted.backlog().count(Stage.FAILED)).isEqualTo(2);
    }

    @Test
    void theBacklogCountsATableOnceThatTwoRoutesLeadToAndNeedsAtLeastOne() {
        try (TestDatabase home = Database.H2.create();
                TestDatabase other = Database.H2.create()) {
            AbstractRoutingDataSource router = new AbstractRoutingDataSource() {
                @Override
                protected Object determineCurrentLookupKey() {
                    return null;
                }
            };
            router.setTargetDataSources(Map.of("a", home.pool(), "b", home.pool(), "no table", other.pool()));
            router.afterPropertiesSet();
            IdempotencyGuard routed = IdempotencyGuard.of(JdbcIdempotencyStore.create(router));
            assertThatThrownBy(routed::backlog).isInstanceOf(StoreUnavailableException.class);

            IdempotencyGuard direct = IdempotencyGuard.of(migrated(home.pool()));
            direct.fail(((Outcome.Started) Fixture.begin(direct, "k1")).reservation());

            assertThat(routed.backlog().count(Stage.FAILED)).isOne();
        }
    }

    @Test
    void aPurgeCoversTheRoutersDefault() throws Exception {
        try (TestDatabase home = Database.H2.create();
                TestDatabase south = Database.H2.create()) {
            DataSource pool = home.pool();
            run(
                    IdempotencyGuard.builder(migrated(pool))
                            .retention(Duration.ofMillis(1))
                            .build(),
                    "k1",
                    "old");
            AbstractRoutingDataSource router = new AbstractRoutingDataSource() {
                @Override
                protected Object determineCurrentLookupKey() {
                    return null;
                }
            };
            router.setTargetDataSources(Map.of("south", south.pool()));
            router.setDefaultTargetDataSource(pool);
            router.afterPropertiesSet();
            JdbcIdempotencyStore store = JdbcIdempotencyStore.create(router);

            assertThat(Threads.start(() -> {
                        OrdersTest.await(() -> store.purgeExpired(10) == 1);
                        return home.queryLong("SELECT COUNT(*) FROM onceguard_records");
                    }))
                    .succeedsWithin(Duration.ofSeconds(20))
                    .isEqualTo(0L);
        }
    }

    @Test
    void aDecoratorThatHandsCallsToAnotherThreadKeepsTheirTenant() throws Exception {
        IdempotencyGuard guard =
                IdempotencyGuard.of(new ForwardingIdempotencyStore(migrated(tenancy.handWrittenSwitching())) {
                    @Override
                    public ClaimResult claim(Claim claim) {
                        return CompletableFuture.supplyAsync(
                                        () -> super.claim(claim),
                                        task -> new Thread(null, task, "time limit", 0, false).start())
                                .join();
                    }
                });
        tenancy.as("north", () -> run(guard, "k1", "north's"));

        assertThat(tenancy.as("south", () -> run(guard, "k1", "south's")).value())
                .isEqualTo("south's");
    }

    @Test
    void aBarePoolIsNotAskedWhereItLeadsAndItsCallsAreMerged() throws Exception {
        try (TestDatabase database = Database.POSTGRES.create()) {
            SlowSource slow = new SlowSource(new DriverManagerDataSource(database.url()));
            IdempotencyGuard guard = IdempotencyGuard.of(migrated(database.pool(config -> {
                config.setJdbcUrl(null);
                config.setDataSource(slow.source);
            })));
            slow.reads.set(0);
            slow.writes.set(0);
            int calls = 320;

            Threads.race(32, thread -> {
                for (int i = 0; i < calls / 32; i++) {
                    run(guard, thread + "." + i, "done");
                }
                return null;
            });

            assertThat(slow.reads).hasValueLessThan(calls);
            assertThat(slow.writes).hasValueLessThan(calls);
        }
    }
}
