package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.assertEachKindOfClaimRunsOnce;
import static dev.onceguard.jdbc.Fixture.begin;
import static dev.onceguard.jdbc.Fixture.migrated;
import static dev.onceguard.jdbc.Fixture.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.Outcome;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.testservers.ChildJvm;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import dev.onceguard.testservers.Threads;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import javax.sql.DataSource;
import org.h2.jdbcx.JdbcDataSource;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the contract's one set of settings per database leaves out. */
class DialectsTest {

    @ParameterizedTest
    @CsvSource({
        "MARIADB, mysql, useAffectedRows=false",
        "MARIADB, mysql, useAffectedRows=true&useServerPrepStmts=true",
        "MARIADB, mariadb, useAffectedRows=false",
        "MARIADB, mariadb, useAffectedRows=true&useMysqlMetadata=true",
        "MYSQL_9, mariadb, useAffectedRows=false&allowPublicKeyRetrieval=true",
        "MYSQL_9, mariadb, useAffectedRows=true&useServerPrepStmts=true&allowPublicKeyRetrieval=true"
    })
    void eitherDriverServesMySqlAndMariaDb(Database server, String driver, String flags) throws Exception {
        try (TestDatabase database = server.create()) {
            runsOnceUntilExpiry(database.pool(config -> {
                config.setJdbcUrl(database.url(flags).replaceFirst("jdbc:\\w+", "jdbc:" + driver));
                // Every replay then goes through the upsert, and so meets a row that it must not take.
                config.setTransactionIsolation("TRANSACTION_READ_UNCOMMITTED");
            }));
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "MODE=Regular",
                "MODE=MySQL;DATABASE_TO_LOWER=TRUE",
                "MODE=PostgreSQL;DATABASE_TO_LOWER=TRUE;DEFAULT_NULL_ORDERING=HIGH",
                "DATABASE_TO_UPPER=FALSE;TIME ZONE=Asia/Kathmandu"
            })
    void h2WorksInMemoryInEachMode(String settings) throws Exception {
        JdbcDataSource source = new JdbcDataSource();
        source.setURL("jdbc:h2:mem:modes;" + settings);
        try (Connection keepsItOpen = source.getConnection()) {
            runsOnceUntilExpiry(source);
        }
    }

    private static void runsOnceUntilExpiry(DataSource source) throws Exception {
        migrated(source);
        IdempotencyGuard guard = IdempotencyGuard.of(migrated(source));

        List<Outcome> outcomes = Threads.race(4, thread -> begin(guard, "raced"));
        assertThat(outcomes).filteredOn(Outcome.Started.class::isInstance).hasSize(1);
        run(guard, "k1", "first");
        assertThat(run(guard, "k1", "second").value()).isEqualTo("first");
        Jdbi.create(source).useHandle(handle -> handle.execute(Fixture.shiftBack(Duration.ofDays(400))));
        assertThat(run(guard, "k1", "third").value()).isEqualTo("third");
        assertThat(guard.purgeExpired()).isEqualTo(1);
        assertEachKindOfClaimRunsOnce(source);
    }

    @Test
    void h2DoesNotReplayAnUncommittedResult() throws SQLException {
        try (TestDatabase database = Database.H2.create()) {
            DataSource dirty = database.pool(config -> {
                config.setTransactionIsolation("TRANSACTION_READ_UNCOMMITTED");
                config.setConnectionInitSql("SET LOCK_TIMEOUT 50");
            });
            JdbcIdempotencyStore store = migrated(dirty);
            IdempotencyGuard guard = IdempotencyGuard.of(store);
            try (Connection open = dirty.getConnection()) {
                open.setAutoCommit(false);
                run(IdempotencyGuard.of(store.joining(open)), "k1", "undone");

                assertThat(begin(guard, "k1")).isInstanceOf(Outcome.InProgress.class);
                open.rollback();
            }
            assertThat(run(guard, "k1", "kept").value()).isEqualTo("kept");
        }
    }

    @Test
    void h2WithoutAWriteDelayKeepsAResultThroughACrash() {
        try (TestDatabase database = Database.H2.create()) {
            try (ChildJvm child = ChildJvm.start(RunsAndCrashes.class, database.url("WRITE_DELAY=0"))) {
                child.awaitLine("ran");
                child.awaitExit();
            }
            assertThat(run(IdempotencyGuard.of(migrated(database.pool())), "k1", "second")
                            .value())
                    .isEqualTo("first");
        }
    }

    @Test
    void postgresMigrationThatFailsHalfwayLeavesNoTable() {
        try (TestDatabase database = Database.POSTGRES.create()) {
            database.execute(
                    "CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''no comments''; END'");
            database.execute(
                    "CREATE EVENT TRIGGER refuse ON ddl_command_start WHEN TAG IN ('COMMENT') EXECUTE FUNCTION refuse()");

            assertThatThrownBy(() -> migrated(database.pool()))
                    .isInstanceOf(StoreUnavailableException.class)
                    .hasMessageContaining("no comments");
            assertThat(database.queryLong("SELECT COUNT(to_regclass('onceguard_records'))"))
                    .isZero();
        }
    }

    static final class RunsAndCrashes {
        public static void main(String[] args) throws SQLException {
            JdbcDataSource source = new JdbcDataSource();
            source.setURL(args[0]);
            // Closing the last connection would flush the file.
            try (Connection keepsItOpen = source.getConnection()) {
                run(IdempotencyGuard.of(migrated(source)), "k1", "first");
                System.out.println("ran");
                Runtime.getRuntime().halt(1);
            }
        }
    }
}
