package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Function;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** A guarded call commits in a database that does not have its record. */
class OtherDatabasesTest {

    private static final ThreadLocal<String> SHARD = ThreadLocal.withInitial(() -> "records");

    private final TestDatabase records = Database.H2.create();
    private final TestDatabase other = Database.H2.create();

    @AfterEach
    void dropDatabases() {
        SHARD.remove();
        records.close();
        other.close();
    }

    @Test
    void anotherShardsTransactionCommitsOnce() {
        AbstractRoutingDataSource router = new AbstractRoutingDataSource() {
            @Override
            protected Object determineCurrentLookupKey() {
                return SHARD.get();
            }
        };
        router.setTargetDataSources(Map.of("records", records.pool(), "other", other.pool()));

        assertCommitsOnce(router, router, (own, write) -> {
            SHARD.set("other");
            try {
                write.run();
            } finally {
                SHARD.remove();
            }
        });
    }

    /** A mark in the outer transaction would roll back with it. */
    @Test
    void soDoesASecondManagersInsideTheFirsts() {
        assertCommitsOnce(
                records.pool(),
                other.pool(),
                (own, write) -> own.executeWithoutResult(status -> {
                    write.run();
                    status.setRollbackOnly();
                }));
    }

    private void assertCommitsOnce(
            DataSource first, DataSource second, BiConsumer<TransactionTemplate, Runnable> around) {
        other.execute(OrderDesk.TABLE);
        new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(OnceguardAutoConfiguration.class))
                .withBean(DataSource.class, () -> first)
                .withPropertyValues("onceguard.jdbc.initialize-schema=always")
                .withBean("first", PlatformTransactionManager.class, () -> new DataSourceTransactionManager(first))
                .withBean("second", PlatformTransactionManager.class, () -> new DataSourceTransactionManager(second))
                .run(context -> {
                    Function<String, TransactionTemplate> in =
                            name -> new TransactionTemplate(context.getBean(name, PlatformTransactionManager.class));
                    Runnable write = () -> in.apply("second")
                            .executeWithoutResult(status -> new JdbcTemplate(second)
                                    .update("INSERT INTO orders VALUES (RANDOM_UUID(), 'tea')"));
                    Runnable call = () -> context.getBean(IdempotencyGuard.class)
                            .runVoid(
                                    IdempotencyScope.of("ann"),
                                    IdempotencyKey.of("k"),
                                    PayloadFingerprint.none(),
                                    reservation -> {
                                        around.accept(in.apply("first"), write);
                                        throw new IllegalStateException("broken");
                                    });

                    assertThatThrownBy(call::run).hasMessage("broken");
                    assertThatThrownBy(call::run).isInstanceOf(ResultUnavailableException.class);
                });
        assertThat(other.queryLong("SELECT COUNT(*) FROM orders")).isOne();
    }
}
