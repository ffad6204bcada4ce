package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.transaction.support.TransactionTemplate;

/** North and south have a database each on MySQL, and use equal scopes and keys. */
@Timeout(60)
class TenantsTest {

    private static final ThreadLocal<String> TENANT = new ThreadLocal<>();
    private static final List<String> TENANTS = List.of("north", "south");

    private final Map<String, TestDatabase> databases =
            Map.of("north", Database.MYSQL_9.create(), "south", Database.MYSQL_9.create());

    @AfterEach
    void dropDatabases() {
        TENANT.remove();
        databases.values().forEach(TestDatabase::close);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void eachTenantHasItsOwnAnswersAndItsTableIsCreatedAndPurged(boolean router) {
        DataSource source = router ? router() : switching();
        new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(OnceguardAutoConfiguration.class))
                .withBean(DataSource.class, () -> source)
                .withPropertyValues("onceguard.jdbc.initialize-schema=always", "onceguard.purge-interval=50ms")
                .run(context -> {
                    IdempotencyGuard guard = context.getBean(IdempotencyGuard.class);
                    TransactionTemplate transactions =
                            new TransactionTemplate(new DataSourceTransactionManager(source));
                    CompletableFuture<String> work = new CompletableFuture<>();
                    for (String tenant : TENANTS) {
                        TENANT.set(tenant);
                        assertThat(transactions.<String>execute(status -> run(guard, "joined", tenant)))
                                .isEqualTo(tenant);
                        assertThat(run(guard, "leased", tenant)).isEqualTo(tenant);
                    }
                    var later = guard.runAsync(
                            IdempotencyScope.of("ann"),
                            IdempotencyKey.of("later"),
                            PayloadFingerprint.none(),
                            ResultCodec.string(),
                            reservation -> work);
                    TENANT.set("north");
                    work.complete("south");

                    assertThat(later.join().recorded()).isTrue();
                    assertThat(TENANTS).map(this::records).containsExactly(2L, 3L);

                    databases
                            .values()
                            .forEach(database -> database.execute("UPDATE onceguard_records SET expires_at = 0"));
                    while (records("north") + records("south") > 0) {
                        Thread.sleep(20);
                    }
                });
    }

    private long records(String tenant) {
        return databases.get(tenant).queryLong("SELECT COUNT(*) FROM onceguard_records");
    }

    private static String run(IdempotencyGuard guard, String key, String answer) {
        return guard.run(
                        IdempotencyScope.of("ann"),
                        IdempotencyKey.of(key),
                        PayloadFingerprint.none(),
                        ResultCodec.string(),
                        reservation -> answer)
                .value();
    }

    /** It has no default, so it throws at start-up. */
    private DataSource router() {
        AbstractRoutingDataSource router = new AbstractRoutingDataSource() {
            @Override
            protected Object determineCurrentLookupKey() {
                return TENANT.get();
            }
        };
        router.setTargetDataSources(Map.of(
                "north",
                databases.get("north").pool(),
                "south",
                databases.get("south").pool()));
        return router;
    }

    private DataSource switching() {
        return new DelegatingDataSource(databases.get("north").pool()) {
            @Override
            public Connection getConnection() throws SQLException {
                Connection connection = super.getConnection();
                String url = databases
                        .get(Objects.requireNonNullElse(TENANT.get(), "north"))
                        .url();
                connection.setCatalog(url.replaceAll(".*/(onceguard_\\w+).*", "$1"));
                return connection;
            }
        };
    }
}
