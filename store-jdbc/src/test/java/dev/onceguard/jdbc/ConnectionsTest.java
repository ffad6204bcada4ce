package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.PAYLOAD;
import static dev.onceguard.jdbc.Fixture.SCOPE;
import static dev.onceguard.jdbc.Fixture.begin;
import static dev.onceguard.jdbc.Fixture.migrated;
import static dev.onceguard.jdbc.Fixture.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.Outcome;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.Run;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.record.Row;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TcpProxy;
import dev.onceguard.testservers.TestDatabase;
import dev.onceguard.testservers.Threads;
import java.sql.Connection;
import java.sql.Statement;
import java.time.Duration;
import java.util.concurrent.Future;
import javax.sql.DataSource;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ConnectionsTest extends MySqlTest {

    @Test
    void storeNeverCommitsTheCallersJdbiTransaction() {
        Jdbi jdbi = Jdbi.create(database.pool());
        JdbcIdempotencyStore store = JdbcIdempotencyStore.create(jdbi);
        store.migrate();
        database.execute("CREATE TABLE orders (id INT)");

        jdbi.useTransaction(handle -> {
            handle.execute("INSERT INTO orders VALUES (1)");
            store.purgeExpired(1);
            run(IdempotencyGuard.of(store), "k1", "first");
            handle.rollback();
        });

        assertThat(database.queryLong("SELECT COUNT(*) FROM orders")).isZero();
        assertThat(records()).isZero();
    }

    @Test
    void claimAndCompletionSurviveTheLossOfTheirReplies() throws Exception {
        try (TcpProxy proxy = TcpProxy.to(database.address())) {
            DataSource pool = database.pool(config -> config.setJdbcUrl(database.urlVia(proxy)));
            IdempotencyGuard guard = IdempotencyGuard.of(migrated(pool));
            long inserts = inserts();
            proxy.dropReplyTo("INSERT INTO");

            Run<String> first =
                    guard.run(SCOPE, IdempotencyKey.of("k1"), PAYLOAD, ResultCodec.string(), reservation -> {
                        proxy.dropReplyTo("SET state = 1");
                        return "attempt " + reservation.attempt();
                    });

            assertThat(first.recorded()).isTrue();
            assertThat(run(guard, "k1", "second").value()).isEqualTo("attempt 1");
            assertThat(inserts() - inserts)
                    .as("the lost insert, its repeat, and the upsert of the row that this met")
                    .isEqualTo(3);
        }
    }

    @Test
    void uncommittedCompletionIsNotReplayedUnderDirtyReads() throws Exception {
        DataSource dirty = database.pool(config -> {
            config.setTransactionIsolation("TRANSACTION_READ_UNCOMMITTED");
            config.setConnectionInitSql("SET innodb_lock_wait_timeout = 1");
        });
        IdempotencyGuard guard = IdempotencyGuard.of(migrated(dirty));
        try (Reservation owner = ((Outcome.Started) begin(guard, "k1")).reservation();
                Connection other = database.pool().getConnection()) {
            other.setAutoCommit(false);
            Sql.of("UPDATE onceguard_records SET state = 1, result = x'00'").update(other);

            assertThat(begin(guard, "k1")).isInstanceOf(Outcome.InProgress.class);
        }
    }

    @Test
    void claimThatWaitedForALockDoesNotStartWithItsLeaseOver() throws Exception {
        JdbcIdempotencyStore store = migrated(database.pool());
        IdempotencyGuard guard = IdempotencyGuard.builder(store)
                .lease(Duration.ofSeconds(2))
                .maxRunTime(Duration.ZERO)
                .build();
        Future<Outcome> waiting;
        try (Connection other = database.pool().getConnection()) {
            other.setAutoCommit(false);
            Sql.of("SELECT id FROM onceguard_records FOR UPDATE").query(other, row -> 0);
            waiting = Threads.start(() -> begin(guard, "k1"));
            // In whole seconds, so three are more than the lease.
            await().until(() -> database.queryLong(
                            "SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE 'INSERT%' AND time >= 3")
                    == 1);
        }

        assertThat(waiting.get()).isInstanceOf(Outcome.Started.class);
        assertThat(begin(guard, "k1")).isInstanceOf(Outcome.InProgress.class);
    }

    @Test
    void resultTooLargeForAPacketIsRecordedAsGone() {
        HikariDataSource pool = database.pool();
        IdempotencyGuard guard =
                IdempotencyGuard.builder(migrated(pool)).maxResultBytes(1 << 30).build();
        String huge = "x".repeat((int) database.queryLong("SELECT @@max_allowed_packet DIV 2"));

        Run<String> first = run(guard, "k1", huge);

        assertThat(first.value()).isSameAs(huge);
        assertThat(first.recorded()).isFalse();
        assertThatThrownBy(() -> run(guard, "k1", "second")).isInstanceOf(ResultUnavailableException.class);
    }

    @ParameterizedTest
    @EnumSource(names = {"MYSQL_9", "MARIADB", "POSTGRES"})
    void connectionThatHasBecomeReadOnlyIsReplaced(Database server) throws Exception {
        try (TestDatabase demoted = server.create()) {
            DataSource pool = demoted.pool(config -> config.setMaximumPoolSize(1));
            IdempotencyGuard guard = IdempotencyGuard.of(migrated(pool));
            try (Connection connection = pool.getConnection();
                    Statement statement = connection.createStatement()) {
                statement.execute(
                        server == Database.POSTGRES
                                ? "SET default_transaction_read_only = on"
                                : "SET SESSION TRANSACTION READ ONLY");
            }

            assertThat(run(guard, "k1", "first").recorded()).isTrue();
        }
    }

    @Test
    void resultTooLargeForMariaDbsDriverIsRecordedAsGone() {
        try (TestDatabase mariaDb = Database.MARIADB.create()) {
            IdempotencyGuard guard = IdempotencyGuard.of(
                    migrated(mariaDb.pool(config -> config.setJdbcUrl(mariaDb.url("maxAllowedPacket=65535")))));

            assertThat(run(guard, "k1", "x".repeat(200_000)).recorded()).isFalse();

            assertThatThrownBy(() -> run(guard, "k1", "second")).isInstanceOf(ResultUnavailableException.class);
        }
    }

    @Test
    void resultTooLargeForTheDriverIsRecordedAsGone() {
        IdempotencyGuard guard = IdempotencyGuard.of(
                migrated(database.pool(config -> config.setJdbcUrl(database.url("maxAllowedPacket=65535")))));

        assertThat(run(guard, "k1", "x".repeat(200_000)).recorded()).isFalse();

        assertThatThrownBy(() -> run(guard, "k1", "second")).isInstanceOf(ResultUnavailableException.class);
    }

    @Test
    void failureWhoseReplyIsLostIsNoLostReservation() throws Exception {
        try (TcpProxy proxy = TcpProxy.to(database.address())) {
            IdempotencyGuard guard =
                    IdempotencyGuard.of(migrated(database.pool(config -> config.setJdbcUrl(database.urlVia(proxy)))));
            Reservation owner = ((Outcome.Started) begin(guard, "k1")).reservation();
            proxy.dropReplyTo("SET state = 2");

            owner.close();

            assertThat(owner.lost()).isFalse();
            assertThat(database.queryLong("SELECT state FROM onceguard_records"))
                    .isEqualTo(Row.FAILED);
        }
    }

    @Test
    @Timeout(60)
    void lockedRowCostsNoOtherKeyItsLeaseAndIsRenewedOnceItIsFree() throws Exception {
        Duration lease = Duration.ofSeconds(3);
        IdempotencyGuard guard =
                IdempotencyGuard.builder(migrated(database.pool())).lease(lease).build();
        try (Reservation locked = ((Outcome.Started) begin(guard, "k1")).reservation();
                Reservation other = ((Outcome.Started) begin(guard, "k2")).reservation();
                Connection holder = database.pool().getConnection()) {
            holder.setAutoCommit(false);
            String id = guard.find(SCOPE, IdempotencyKey.of("k1")).orElseThrow().id();
            Sql.of("SELECT id FROM onceguard_records WHERE id = UNHEX(?) FOR UPDATE", id)
                    .query(holder, row -> 0);
            String leaseOfLocked = "SELECT lease_ends_at FROM onceguard_records WHERE id = UNHEX('" + id + "')";
            long lapsesAt = database.queryLong(leaseOfLocked);

            await("a renewal of the other key after the locked one's lease has run out")
                    .until(() -> database.queryLong("SELECT MAX(lease_ends_at) FROM onceguard_records")
                            > lapsesAt + Row.micros(lease));
            assertThat(other.lost()).isFalse();

            assertThat(begin(guard, "k2")).isInstanceOf(Outcome.InProgress.class);
            holder.rollback();
            await().until(() -> database.queryLong(leaseOfLocked) > lapsesAt && !locked.lost());
            assertThat(begin(guard, "k1")).isInstanceOf(Outcome.InProgress.class);
        }
    }

    private long inserts() {
        return Jdbi.create(database.url())
                .withHandle(h -> h.select("SHOW GLOBAL STATUS LIKE 'Com_insert'")
                        .map(row -> row.getColumn(2, Long.class))
                        .one());
    }
}
