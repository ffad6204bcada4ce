package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.EnumSource.Mode.MATCH_ANY;

import com.zaxxer.hikari.HikariDataSource;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.Reservation;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TcpProxy;
import dev.onceguard.testservers.Threads;
import java.time.Duration;
import java.util.List;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Each case has a network of its own, and they run at once, since they mostly wait. */
@ParameterizedClass
@EnumSource(value = Database.class, mode = MATCH_ANY, names = "MYSQL_9|MARIADB|POSTGRES")
class NetworkTest extends OwnersTest {

    private interface Case {
        void run(TcpProxy network, IdempotencyGuard owner) throws Exception;
    }

    @Test
    void neitherASilentConnectionNorAShortOutageCostsAKey() throws Exception {
        List<Case> cases = List.of(this::silentRenewal, this::silentClaim, this::silentCompletion, this::outage);

        Threads.race(cases.size(), i -> {
            try (TcpProxy network = TcpProxy.to(database.address())) {
                DataSource pool = database.pool(config -> config.setJdbcUrl(database.urlVia(network)));
                IdempotencyGuard owner = ownerOn(JdbcIdempotencyStore.create(pool));
                run(owner, "warm" + i, "up");
                cases.get(i).run(network, owner);
                assertThat(network.isWaitingToDrop()).isFalse();
            }
            return null;
        });
    }

    @Test
    void norDoesANetworkThatSwallowsOldConnectionsAndNewOnes() throws Exception {
        Threads.race(2, i -> {
            try (BlackHole network = new BlackHole(database)) {
                HikariDataSource pool = database.pool(config -> config.setJdbcUrl(network.url()));
                IdempotencyGuard owner = ownerOn(JdbcIdempotencyStore.create(pool));
                run(owner, "warm" + i, "up");
                if (i == 0) {
                    silentOutage(network, owner);
                } else {
                    silentLargeResult(network, owner);
                }
            }
            return null;
        });
    }

    private void silentOutage(BlackHole network, IdempotencyGuard owner) {
        Duration lease = leaseOfAtLeast(12);
        try (Reservation reservation = reserve(owner.toBuilder().lease(lease).build(), "outage")) {
            assertKeptFor(lease.dividedBy(6).minusMillis(100), "outage");
            network.open();
            assertKeptFor(lease.multipliedBy(2).dividedBy(3), "outage");
            network.letNewConnectionsPass();

            assertKeptFor(lease.dividedBy(4), "outage");
        }
    }

    private void silentLargeResult(BlackHole network, IdempotencyGuard owner) {
        String large = "x".repeat(900_000);
        network.swallowFrom("SET state = 1");

        assertThat(run(owner, "large", large).value()).isEqualTo(large);

        IdempotencyGuard patient =
                guard.toBuilder().waitForResult(Duration.ofSeconds(20)).build();
        assertThat(run(patient, "large", "again").value()).isEqualTo(large);
    }

    private void silentRenewal(TcpProxy network, IdempotencyGuard owner) {
        try (Reservation reservation = reserve(owner, "renewal")) {
            network.silenceRequest("lease_ends_at");

            assertKeptForALeaseAndAHalf("renewal");
            assertThat(reservation.lost()).isFalse();
        }
    }

    private void silentClaim(TcpProxy network, IdempotencyGuard owner) {
        network.silenceRequest("INSERT");

        assertThat(guarded(owner, "claim", r -> "attempt " + r.attempt()).value())
                .isEqualTo("attempt 1");
        assertThat(run(owner, "claim", "again").replayed()).isTrue();
    }

    private void silentCompletion(TcpProxy network, IdempotencyGuard owner) {
        network.silenceRequest("SET state = 1");

        assertThat(run(owner, "completion", "first").recorded()).isTrue();
        assertThat(run(guard, "completion", "again").value()).isEqualTo("first");
    }

    /** It begins at the worst time: just before a renewal. */
    private void outage(TcpProxy network, IdempotencyGuard owner) throws Exception {
        Duration lease = leaseOfAtLeast(6);
        try (Reservation reservation = reserve(owner.toBuilder().lease(lease).build(), "outage")) {
            assertKeptFor(lease.dividedBy(6).minusMillis(100), "outage");
            network.cut();
            assertKeptFor(lease.multipliedBy(2).dividedBy(3), "outage");
            network.restore();

            assertKeptFor(lease.dividedBy(4), "outage");
        }
    }
}
