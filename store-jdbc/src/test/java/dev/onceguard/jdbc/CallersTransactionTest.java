package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.begin;
import static dev.onceguard.jdbc.Fixture.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.EnumSource.Mode.MATCH_ANY;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.ForwardingIdempotencyStore;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import dev.onceguard.upsert.NaturalKeyUpsert;
import dev.onceguard.upsert.UpsertOutcome;
import java.sql.Connection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;
import org.springframework.transaction.support.TransactionTemplate;

/** Transactions that the store was not given. This module has Spring, and not the starter. */
@ParameterizedClass
@EnumSource(value = Database.class, mode = MATCH_ANY, names = "MYSQL_9|POSTGRES|MARIADB|H2")
class CallersTransactionTest extends OrdersTest {

    @Test
    void springsTransactionIsNeverCommittedAndAGuardThatCannotFollowItRefuses() throws Exception {
        DataSource aware = new TransactionAwareDataSourceProxy(pool);
        JdbcIdempotencyStore behindProxy = JdbcIdempotencyStore.create(aware);
        IdempotencyGuard unaware = IdempotencyGuard.of(behindProxy);

        new TransactionTemplate(new DataSourceTransactionManager(pool)).executeWithoutResult(status -> {
            new JdbcTemplate(aware).update("INSERT INTO orders VALUES ('undone')");
            behindProxy.migrate();
            unaware.purgeExpired();
            assertThatThrownBy(() -> run(unaware, "k1", "undone"))
                    .hasMessageContaining("onceguard-spring-boot-starter");
            status.setRollbackOnly();
        });

        assertThat(orders()).isEmpty();
        assertThat(run(unaware, "k1", "first").replayed()).isFalse();
    }

    @Test
    void soDoesAGuardOnThePoolItselfAlsoForAFuture() {
        new TransactionTemplate(new DataSourceTransactionManager(pool)).executeWithoutResult(status -> {
            assertThatThrownBy(() -> run(guard, "k1", "undone")).hasMessageContaining("onceguard-spring-boot-starter");
            assertThatThrownBy(() -> guard.runAsync(
                                    Fixture.SCOPE,
                                    IdempotencyKey.of("k1"),
                                    PayloadFingerprint.none(),
                                    ResultCodec.string(),
                                    reservation -> CompletableFuture.completedFuture("undone"))
                            .join())
                    .hasMessageContaining("onceguard-spring-boot-starter");
        });

        assertThat(run(guard, "k1", "first").replayed()).isFalse();
    }

    @Test
    void aTransactionOnAHandleFromOpenIsRefusedUnlessItIsJoined() {
        Jdbi jdbi = Jdbi.create(pool);
        JdbcIdempotencyStore onJdbi = JdbcIdempotencyStore.create(jdbi);
        IdempotencyGuard following = IdempotencyGuard.of(onJdbi);

        try (Handle handle = jdbi.open()) {
            assertThat(run(following, "k0", "no transaction").recorded()).isTrue();
            handle.useTransaction(tx -> {
                assertThatThrownBy(() -> run(following, "k1", "refused")).hasMessageContaining("jdbi.open()");
                run(following.using(onJdbi.joining(tx.getConnection())), "k1", "joined");
            });
        }

        assertThat(run(following, "k1", "again").value()).isEqualTo("joined");
    }

    @Test
    void aHandleThatJdbiWouldNeverCommitIsRefused() {
        Jdbi jdbi = Jdbi.create(database.pool(config -> config.setAutoCommit(false)));
        IdempotencyGuard following = IdempotencyGuard.of(JdbcIdempotencyStore.create(jdbi));

        assertThatThrownBy(() -> jdbi.useHandle(handle -> run(following, "k1", "lost")))
                .hasMessageContaining("auto-commit off");

        assertThat(run(following, "k1", "first").value()).isEqualTo("first");
        assertThat(run(following, "k1", "second").value()).isEqualTo("first");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anySourceThatLendsAnOpenTransactionIsRefused(boolean saidToBeOneDatabase) throws Exception {
        try (Connection tx = transaction()) {
            DataSource same = new SingleConnectionDataSource(tx, true);
            IdempotencyGuard borrowing =
                    IdempotencyGuard.of(JdbcIdempotencyStore.builder(Tenancy.opaque(same::getConnection))
                            .mergeCalls(saidToBeOneDatabase)
                            .build());
            insert(tx, "undone");

            assertThatThrownBy(() -> run(borrowing, "k1", "undone"))
                    .isInstanceOf(StoreUnavailableException.class)
                    .hasMessageContaining("inside an open transaction");

            assertThat(Sql.of("SELECT COUNT(*) FROM orders").queryLong(tx)).isOne();
            tx.rollback();
        }
        assertThat(orders()).isEmpty();
    }

    @Test
    void anUpsertCommitsNoTransactionButItsOwn() throws Exception {
        database.execute("CREATE TABLE prices (item VARCHAR(20) PRIMARY KEY)");
        DataSource aware = new TransactionAwareDataSourceProxy(pool);

        new TransactionTemplate(new DataSourceTransactionManager(pool)).executeWithoutResult(status -> {
            assertThatThrownBy(() -> prices(new DelegatingDataSource(aware)))
                    .hasMessageContaining("inside an open transaction");
            new JdbcTemplate(aware).update("INSERT INTO orders VALUES ('undone')");
            prices(aware).upsert("tea");
            assertThatThrownBy(() -> prices(Tenancy.opaque(aware::getConnection)))
                    .hasMessageContaining("inside an open transaction");
            status.setRollbackOnly();
        });

        assertThat(orders()).isEmpty();
        assertThat(database.queryLong("SELECT COUNT(*) FROM prices")).isOne();
    }

    @Test
    void aWrapperThatPreparesEachConnectionIsNotTakenForATransaction() {
        database.execute("CREATE TABLE prices (item VARCHAR(20) PRIMARY KEY)");
        DataSource manual = database.pool(config -> config.setAutoCommit(false));
        DataSource preparing = Tenancy.opaque(() -> {
            Connection connection = manual.getConnection();
            connection.setSchema(connection.getSchema());
            return connection;
        });

        assertThat(prices(preparing).upsert("tea")).isEqualTo(UpsertOutcome.INSERTED);
        assertThat(run(IdempotencyGuard.of(JdbcIdempotencyStore.create(preparing)), "k1", "first")
                        .recorded())
                .isTrue();
    }

    private static NaturalKeyUpsert<String> prices(DataSource source) {
        return NaturalKeyUpsert.<String>into(source, "prices")
                .key("item", item -> item)
                .build();
    }

    @Test
    void aPoolWithoutAutoCommitWorksBehindAnyWrapper() {
        DataSource manual = database.pool(config -> config.setAutoCommit(false));

        run(IdempotencyGuard.of(JdbcIdempotencyStore.create(Tenancy.opaque(manual::getConnection))), "k1", "first");

        assertThat(run(guard, "k1", "second").value()).isEqualTo("first");
    }

    @Test
    void aGuardOnAJdbiJoinsItsTransactionAlsoThroughADecorator() throws Exception {
        Jdbi jdbi = Jdbi.create(pool(1));
        AtomicInteger claims = new AtomicInteger();
        IdempotencyGuard following =
                IdempotencyGuard.of(new ForwardingIdempotencyStore(JdbcIdempotencyStore.create(jdbi)) {
                    @Override
                    public ClaimResult claim(Claim claim) {
                        claims.incrementAndGet();
                        return super.claim(claim);
                    }
                });

        jdbi.useTransaction(handle -> {
            guarded(following, "k1", reservation -> insert(handle.getConnection(), "undone"));
            handle.rollback();
        });
        for (String name : List.of("kept", "again")) {
            jdbi.useTransaction(
                    handle -> guarded(following, "k1", reservation -> insert(handle.getConnection(), name)));
        }

        assertThat(orders()).containsExactly("kept");
        assertThat(claims).hasValue(3);
    }

    @Test
    void aWrapperThatHidesTheTransactionIsRefusedOnlyInsideOne() {
        Jdbi jdbi = Jdbi.create(pool);
        IdempotencyGuard blind = IdempotencyGuard.of(Fixture.hiding(JdbcIdempotencyStore.create(jdbi)));

        assertThatThrownBy(() -> jdbi.useTransaction(handle -> run(blind, "k1", "inside")))
                .hasMessageContaining("ForwardingIdempotencyStore");

        assertThat(run(blind, "k1", "outside").value()).isEqualTo("outside");
    }

    @Test
    void aLeaseThatEndsInsideAJdbiTransactionStandsOrFallsWithIt() throws Exception {
        Jdbi jdbi = Jdbi.create(pool);
        IdempotencyGuard following = IdempotencyGuard.of(JdbcIdempotencyStore.create(jdbi));
        Reservation rolledBack = ((Outcome.Started) begin(following, "k1")).reservation();
        jdbi.useTransaction(handle -> {
            following.complete(rolledBack, ResultCodec.string(), insert(handle.getConnection(), "undone"));
            handle.rollback();
        });
        Reservation failed = ((Outcome.Started) begin(following, "k1")).reservation();
        assertThatThrownBy(() -> jdbi.useTransaction(handle -> {
                    insert(handle.getConnection(), "failed");
                    failed.close();
                }))
                .hasMessageContaining("was rolled back");
        Reservation committed = ((Outcome.Started) begin(following, "k1")).reservation();

        jdbi.useTransaction(
                handle -> following.complete(committed, ResultCodec.string(), insert(handle.getConnection(), "kept")));

        assertThat(orders()).containsExactly(run(guard, "k1", "again").value()).containsExactly("kept");
    }

    @Test
    void aTransactionInAnotherSchemaIsToldTheSettingThatMakesItWork() throws Exception {
        try (TestDatabase other = server.create();
                Connection tx = transaction(pool(1), Connection.TRANSACTION_READ_COMMITTED)) {
            String home = isInnoDb() ? tx.getCatalog() : tx.getSchema();
            if (isInnoDb()) {
                tx.setCatalog(other.url().replaceAll(".*/(onceguard_\\w+).*", "$1"));
            } else {
                database.execute("CREATE SCHEMA \"north\"");
                tx.setSchema("north");
            }
            tx.commit();
            assertThatThrownBy(() -> run(joining(tx), "k1", "first"))
                    .hasMessageContainingAll("table(\"schema.onceguard_records\")", "onceguard.jdbc.table");
            tx.rollback();

            store = JdbcIdempotencyStore.builder(pool)
                    .table(home + ".onceguard_records")
                    .build();
            run(joining(tx), "k1", "first");
            tx.commit();
        }
        assertThat(run(guard, "k1", "second").value()).isEqualTo("first");
    }
}
