package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.run;
import static java.sql.Connection.TRANSACTION_READ_COMMITTED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.EnumSource.Mode.MATCH_ANY;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.ReservationLostException;
import dev.onceguard.testservers.Database;
import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Logger;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** The operation holds the only connection of its pool for longer than its lease. */
@ParameterizedClass
@EnumSource(value = Database.class, mode = MATCH_ANY, names = "MYSQL_9|POSTGRES")
class ExhaustedPoolTest extends OrdersTest {

    private static final Duration LEASE = Duration.ofSeconds(1);

    private final Logger logger = Logger.getLogger("dev.onceguard");

    @AfterEach
    void stopListening() {
        logger.setFilter(null);
    }

    @Test
    void sharedPoolLosesTheLeaseWithAWarningAndStillLeavesOneOrder() throws Exception {
        List<String> logged = new CopyOnWriteArrayList<>();
        logger.setFilter(entry -> logged.add(entry.getLevel() + " " + entry.getMessage()));
        DataSource shared = pool(1);
        IdempotencyGuard starved = IdempotencyGuard.builder(JdbcIdempotencyStore.create(shared))
                .lease(LEASE)
                .build();

        assertThatThrownBy(() -> guarded(starved, "k1", reservation -> {
                    try (Connection tx = transaction(shared, TRANSACTION_READ_COMMITTED)) {
                        await(() -> logged.stream()
                                .anyMatch(line -> line.matches("WARNING .*has run out.*pool of its own.")));
                        guarded(
                                guard.toBuilder()
                                        .waitForResult(Duration.ofSeconds(10))
                                        .build(),
                                "k1",
                                successor -> {
                                    try (Connection other = transaction()) {
                                        completeIn(other, successor, "successor");
                                        other.commit();
                                        return "successor";
                                    }
                                });
                        completeIn(tx, reservation, "stale");
                        tx.commit();
                        return "stale";
                    }
                }))
                .isInstanceOf(ReservationLostException.class);

        assertThat(orders()).containsExactly("successor");
        assertThat(run(starved, "k1", "third").value()).isEqualTo("successor");
    }

    @Test
    void storeWithAPoolOfItsOwnKeepsTheLease() throws Exception {
        DataSource operations = pool(1);
        Duration lease = Duration.ofSeconds(3);
        IdempotencyGuard patient =
                guard.toBuilder().waitForResult(lease.plusSeconds(1)).build();

        guarded(guard.toBuilder().lease(lease).build(), "k1", reservation -> {
            try (Connection tx = transaction(operations, TRANSACTION_READ_COMMITTED)) {
                assertThatThrownBy(() -> run(patient, "k1", "rival")).isInstanceOf(OperationInProgressException.class);
                completeIn(tx, reservation, "owner");
                tx.commit();
                return "owner";
            }
        });

        assertThat(orders()).containsExactly("owner");
    }
}
