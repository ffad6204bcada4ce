package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.migrated;
import static dev.onceguard.jdbc.Fixture.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.testservers.ChildJvm;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import dev.onceguard.testservers.Threads;
import java.sql.Connection;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.h2.jdbcx.JdbcConnectionPool;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

class H2CrashTest {

    private static final int KEYS = 100;

    /** H2 forgets the setting with each close, and the table comes from an earlier start. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void everyAnsweredKeyOutlivesAKill(boolean joined) {
        try (TestDatabase database = Database.H2.create()) {
            migrated(new DriverManagerDataSource(database.url()));
            try (ChildJvm child = ChildJvm.start(Doomed.class, database.url(), Boolean.toString(joined))) {
                child.awaitLine("answered");
                child.kill();
            }

            IdempotencyGuard guard = IdempotencyGuard.of(JdbcIdempotencyStore.create(database.pool()));
            assertThat(IntStream.range(0, KEYS)
                            .filter(i -> run(guard, "k" + i, "again").replayed()))
                    .hasSize(KEYS);
        }
    }

    @Test
    void changingTheSettingDeadlocksWithNoOtherNodesFirstUse() throws Exception {
        for (int round = 0; round < 100; round++) {
            try (TestDatabase fresh = Database.H2.create()) {
                DataSource pool = fresh.pool();

                assertThat(Threads.race(
                                8,
                                node -> Fixture.run(IdempotencyGuard.of(Fixture.migrated(pool)), "k" + node, "first")
                                        .recorded()))
                        .containsOnly(true);
            }
        }
    }

    @Test
    void aUserWhoMayNotChangeTheSettingIsToldIt() {
        try (TestDatabase database = Database.H2.create()) {
            migrated(new DriverManagerDataSource(database.url()));
            database.execute("CREATE USER shop PASSWORD 'secret'; GRANT ALL ON onceguard_records TO shop");
            IdempotencyGuard guard = IdempotencyGuard.of(
                    JdbcIdempotencyStore.create(new DriverManagerDataSource(database.url(), "shop", "secret")));

            assertThatThrownBy(() -> run(guard, "k1", "first")).hasMessageContaining("WRITE_DELAY=0");
        }
    }

    static final class Doomed {
        public static void main(String[] arguments) throws Exception {
            DataSource pool = JdbcConnectionPool.create(arguments[0], "", "");
            JdbcIdempotencyStore store = JdbcIdempotencyStore.create(pool);
            try (Connection tx = pool.getConnection()) {
                tx.setAutoCommit(false);
                for (int i = 0; i < KEYS; i++) {
                    run(
                            IdempotencyGuard.of(Boolean.parseBoolean(arguments[1]) ? store.joining(tx) : store),
                            "k" + i,
                            "first");
                    tx.commit();
                }
                System.out.println("answered");
                new CountDownLatch(1).await();
            }
        }
    }
}
