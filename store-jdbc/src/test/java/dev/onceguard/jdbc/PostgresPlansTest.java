package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.migrated;
import static dev.onceguard.jdbc.Fixture.run;
import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PostgresPlansTest {

    private static final String STATISTICS = " FROM pg_stat_user_tables WHERE relname = 'onceguard_records'";
    private static final int KEYS = 600;

    @ParameterizedTest
    @CsvSource({"60, false", "60, true", "0, false"})
    @Timeout(60)
    void everyCallGoesByThePrimaryKeyWhateverTheStatistics(int rowsWhenAnalysed, boolean joined) throws Exception {
        try (TestDatabase database = Database.POSTGRES.create()) {
            try (HikariDataSource pool = database.pool(config -> config.setMaximumPoolSize(1))) {
                IdempotencyGuard guard = IdempotencyGuard.of(migrated(pool));
                IntStream.range(0, rowsWhenAnalysed).forEach(i -> run(guard, "old" + i, "done"));
            }
            // All long expired, which makes the index on the expiry look the better one.
            database.execute(Fixture.shiftBack(Duration.ofDays(9)));
            database.execute("ALTER TABLE onceguard_records SET (autovacuum_enabled = false)");
            database.execute("VACUUM ANALYZE onceguard_records");
            awaitStatistics(database);
            long scans = database.queryLong("SELECT seq_scan" + STATISTICS);

            try (HikariDataSource pool = database.pool(config -> config.setMaximumPoolSize(1))) {
                JdbcIdempotencyStore store = JdbcIdempotencyStore.create(pool);
                for (int i = 0; i < KEYS; i++) {
                    if (joined) {
                        runJoined(pool, store, "k" + i);
                    } else {
                        run(IdempotencyGuard.of(store), "k" + i, "done");
                    }
                }
            }

            awaitStatistics(database);
            assertThat(database.queryLong("SELECT seq_scan" + STATISTICS)).isEqualTo(scans);
            assertThat(database.queryLong("SELECT idx_tup_fetch" + STATISTICS)).isBetween((long) KEYS, 5L * KEYS);
        }
    }

    private static void runJoined(DataSource pool, JdbcIdempotencyStore store, String key) throws SQLException {
        try (Connection tx = pool.getConnection()) {
            tx.setAutoCommit(false);
            run(IdempotencyGuard.of(store.joining(tx)), key, "done");
            assertThat(Sql.of("SHOW enable_seqscan").query(tx, row -> row.getString(1)))
                    .as("the setting for the caller's own statements")
                    .containsExactly("on");
            tx.commit();
        }
    }

    /** A session reports its counts at the latest when it ends. */
    private static void awaitStatistics(TestDatabase database) throws Exception {
        OrdersTest.await(
                () -> database.queryLong("SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database()"
                                + " AND backend_type = 'client backend'")
                        == 1);
    }
}
