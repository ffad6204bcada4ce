package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.GreetingProxy;
import dev.onceguard.testservers.TestDatabase;
import dev.onceguard.upsert.NaturalKeyUpsert;
import java.sql.Connection;
import java.util.List;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A proxy greets with a version of its own, whatever stands behind it. */
class GreetingTest {

    @ParameterizedTest
    @CsvSource({"MYSQL_9, 8.0.11", "MYSQL_9, 10.11.2-MariaDB", "MARIADB, 8.0.11", "MARIADB, 5.5.30"})
    void storeGoesByTheServer(Database server, String greeting) throws Exception {
        try (TestDatabase database = server.create();
                GreetingProxy proxy = GreetingProxy.before(database, greeting)) {
            DataSource pool = poolVia(proxy, database);
            try (Connection connection = pool.getConnection()) {
                assertThat(connection.getMetaData().getDatabaseProductVersion()).isEqualTo(greeting);
            }
            IdempotencyGuard guard = IdempotencyGuard.of(Fixture.migrated(pool));

            assertThat(run(guard, "k1", "first").replayed()).isFalse();
            assertThat(run(guard, "k1", "second").value()).isEqualTo("first");
        }
    }

    @ParameterizedTest
    @CsvSource({"MYSQL_9, 8.0.11", "MYSQL_9, 10.11.2-MariaDB", "MARIADB, 8.0.11", "MARIADB, 5.5.30"})
    void upsertGoesByTheServer(Database server, String greeting) {
        try (TestDatabase database = server.create();
                GreetingProxy proxy = GreetingProxy.before(database, greeting)) {
            database.execute("CREATE TABLE t (k INT PRIMARY KEY, v DATETIME)");
            NaturalKeyUpsert<Integer> upsert = NaturalKeyUpsert.<Integer>into(poolVia(proxy, database), "t")
                    .key("k", row -> row)
                    .value("v", row -> "2026-03-07T12:00:00.6")
                    .build();
            upsert.upsert(1);

            assertThat(upsert.upsertAll(List.of(1, 2)))
                    .hasToString("1 inserted, 0 updated, 1 unchanged, 0 stale, 0 rejected");
            assertThat(database.queryLong("SELECT MAX(SECOND(v)) FROM t"))
                    .as("MySQL rounds a time, and MariaDB cuts it")
                    .isEqualTo(server == Database.MARIADB ? 0 : 1);
        }
    }

    @Test
    void lookalikeIsRefusedThoughOnlyItsGreetingNamesIt() {
        try (TestDatabase database = Database.MYSQL_9.create();
                GreetingProxy proxy = GreetingProxy.before(database, "8.0.40-Vitess")) {
            assertThatThrownBy(JdbcIdempotencyStore.create(poolVia(proxy, database))::migrate)
                    .isInstanceOf(StoreUnavailableException.class)
                    .hasMessageContaining("does not support MySQL (8.0.40-Vitess)");
        }
    }

    private static DataSource poolVia(GreetingProxy proxy, TestDatabase database) {
        return database.pool(config -> {
            config.setJdbcUrl(proxy.url());
            config.setMaximumPoolSize(2);
        });
    }
}
