package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.PAYLOAD;
import static dev.onceguard.jdbc.Fixture.SCOPE;
import static dev.onceguard.jdbc.Fixture.begin;
import static dev.onceguard.jdbc.Fixture.bringNewKeys;
import static dev.onceguard.jdbc.Fixture.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.params.provider.EnumSource.Mode.MATCH_ANY;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.Outcome;
import dev.onceguard.testservers.Database;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A write that comes before the read must not cost a caller the answer that the read would have given. */
@ParameterizedClass
@EnumSource(value = Database.class, mode = MATCH_ANY, names = "MYSQL_9|POSTGRES")
class NewKeysTest extends OrdersTest {

    @Test
    void replaysGoOnWhenTheServerRefusesEveryInsert() {
        IdempotencyGuard batches = IdempotencyGuard.of(JdbcIdempotencyStore.create(pool));
        bringNewKeys(guard, "a");
        bringNewKeys(batches, "b");
        database.execute(
                isInnoDb()
                        ? "CREATE TRIGGER refuse BEFORE INSERT ON onceguard_records FOR EACH ROW SIGNAL SQLSTATE '45000'"
                        : "ALTER TABLE onceguard_records ADD CHECK (false) NOT VALID");

        assertReplays(guard, batches);
    }

    @ParameterizedTest
    @ValueSource(strings = {"read-only", "connection lost"})
    void replaysGoOnWhenNoConnectionTakesAWrite(String fault) {
        SlowSource slow = new SlowSource(pool);
        IdempotencyGuard lone =
                IdempotencyGuard.of(slow.store().mergeCalls(true).build());
        IdempotencyGuard batches =
                IdempotencyGuard.of(slow.store().mergeCalls(true).build());
        bringNewKeys(lone, "a");
        bringNewKeys(batches, "b");
        slow.beforeWrite = () -> {
            throw fault.equals("read-only") ? new SQLException(fault, "25006", 1290) : new SQLException(fault, "08006");
        };

        assertReplays(lone, batches);
    }

    private static void assertReplays(IdempotencyGuard lone, IdempotencyGuard batches) {
        assertAll(
                () -> assertThat(run(lone, "a0", "second").value()).isEqualTo("first"),
                () -> assertThat(batches.beginAll(
                                        SCOPE,
                                        Map.of(IdempotencyKey.of("b0"), PAYLOAD, IdempotencyKey.of("b1"), PAYLOAD))
                                .values())
                        .hasOnlyElementsOfType(Outcome.Replay.class));
    }

    @Test
    void duplicateOfAnOpenTransactionWaitsOutTheLockTimeoutOnce() throws Exception {
        SlowSource impatient = new SlowSource(database.pool(config -> {
            config.setMaximumPoolSize(1);
            config.setConnectionInitSql(isInnoDb() ? "SET innodb_lock_wait_timeout = 1" : "SET lock_timeout = 200");
        }));
        IdempotencyGuard node =
                IdempotencyGuard.of(impatient.store().mergeCalls(true).build());
        bringNewKeys(node, "new");
        try (Connection tx = transaction()) {
            order(tx, "held", "first");
            impatient.writes.set(0);

            assertThat(begin(node, "held")).isInstanceOf(Outcome.InProgress.class);
        }
        // On PostgreSQL the first write has a short limit of its own, which is not the claim's wait.
        assertThat(impatient.writes).hasValue(isInnoDb() ? 1 : 2);
    }
}
