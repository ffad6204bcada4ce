package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.migrated;
import static dev.onceguard.jdbc.Fixture.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyEvent;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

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
