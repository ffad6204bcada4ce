package dev.onceguard.upsert;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.math.BigInteger;
import java.sql.Connection;
import java.time.Instant;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class DatabaseQuirksTest {

    @ParameterizedTest
    @EnumSource(names = {"MYSQL_9", "MARIADB"})
    void tableWithoutTransactionsIsRefused(Database server) {
        try (TestDatabase database = server.create()) {
            database.execute("CREATE TABLE t (k INT PRIMARY KEY) ENGINE = MyISAM");

            assertThatIllegalArgumentException()
                    .isThrownBy(NaturalKeyUpsert.into(database.pool(), "t").key("k", row -> row)::build)
                    .withMessageContaining("has no transactions");
        }
    }

    @Test
    void mariaDbJsonIsKnownToAnAccountThatMayOnlyLoadTheTable() {
        try (TestDatabase database = Database.MARIADB.create()) {
            String user = "feed_" + UUID.randomUUID().toString().substring(0, 8);
            database.execute("CREATE TABLE t (k INT PRIMARY KEY, doc JSON, note LONGTEXT)");
            database.execute("CREATE USER " + user + " IDENTIFIED BY '" + user + "'");
            try {
                database.execute("GRANT SELECT, INSERT, UPDATE ON t TO " + user);
                String url = database.url("user=" + user + "&password=" + user)
                        .replaceFirst("user=root&(password=[^&]*&)?", "");
                NaturalKeyUpsert<String> upsert = NaturalKeyUpsert.<String>into(
                                database.pool(config -> config.setJdbcUrl(url)), "t")
                        .key("k", doc -> 1)
                        .value("doc", doc -> doc)
                        .value("note", doc -> "not JSON")
                        .build();

                assertThat(List.of(upsert.upsert("[1]"), upsert.upsert("[ 1.0 ]")))
                        .containsExactly(UpsertOutcome.INSERTED, UpsertOutcome.UNCHANGED);

                database.execute("REVOKE ALL ON t FROM " + user);
                database.execute(
                        "GRANT SELECT (k, doc, note), INSERT (k, doc, note), UPDATE (doc, note) ON t TO " + user);
                assertThat(upsert.upsertAll(List.of("[1]")).unchanged()).isEqualTo(1);
            } finally {
                database.execute("DROP USER " + user);
            }
        }
    }

    @Test
    void sequenceThatHasRunOutStopsTheLoadAndBlamesNoRow() {
        try (TestDatabase database = Database.POSTGRES.create()) {
            database.execute("CREATE TABLE t (id INT GENERATED ALWAYS AS IDENTITY (MAXVALUE 2), k INT UNIQUE)");
            NaturalKeyUpsert<Integer> upsert = NaturalKeyUpsert.<Integer>into(database.pool(), "t")
                    .key("k", row -> row)
                    .build();

            assertThatThrownBy(() -> upsert.upsertAll(List.of(1, 2, 3))).isInstanceOf(StoreUnavailableException.class);
        }
    }

    /** A function stands in for a server that has used up its transaction ids, whose error has the state of a key too large. */
    @Test
    void wraparoundStopBlamesNoRow() {
        try (TestDatabase database = Database.POSTGRES.create()) {
            database.execute("CREATE FUNCTION public.txid_current() RETURNS BIGINT LANGUAGE plpgsql AS"
                    + " $$ BEGIN RAISE 'in any language' USING ERRCODE = '54000'; END $$");
            database.execute("CREATE TABLE t (k INT UNIQUE, xid BIGINT DEFAULT public.txid_current())");
            HikariDataSource pool =
                    database.pool(config -> config.setConnectionInitSql("SET search_path = public, pg_catalog"));
            NaturalKeyUpsert<Integer> upsert = NaturalKeyUpsert.<Integer>into(pool, "t")
                    .key("k", row -> row)
                    .build();

            assertThatThrownBy(() -> upsert.upsertAll(List.of(1, 2))).isInstanceOf(StoreUnavailableException.class);
        }
    }

    @Test
    void stricterPoolWithAutosaveAndNoAutoCommitLoads() {
        try (TestDatabase database = Database.POSTGRES.create()) {
            database.execute("CREATE TABLE t (k INT PRIMARY KEY)");
            HikariDataSource pool = database.pool(config -> {
                config.setJdbcUrl(database.url("autosave=always"));
                config.setTransactionIsolation("TRANSACTION_SERIALIZABLE");
                config.setAutoCommit(false);
            });
            NaturalKeyUpsert<Integer> upsert = NaturalKeyUpsert.<Integer>into(pool, "t")
                    .key("k", row -> row)
                    .build();

            assertThat(upsert.upsert(1)).isEqualTo(UpsertOutcome.INSERTED);
            assertThat(database.queryLong("SELECT COUNT(*) FROM t")).isEqualTo(1);
        }
    }

    @Test
    void keyTooLargeForItsIndexIsRejectedAlone() {
        try (TestDatabase database = Database.POSTGRES.create()) {
            database.execute("CREATE TABLE wraparound (k TEXT UNIQUE)");
            NaturalKeyUpsert<String> upsert = NaturalKeyUpsert.<String>into(database.pool(), "wraparound")
                    .key("k", row -> row)
                    .build();
            String incompressible = new BigInteger(20_000, new Random(1)).toString(36);

            assertThat(upsert.upsertAll(List.of(incompressible, "a")))
                    .hasToString("1 inserted, 0 updated, 0 unchanged, 0 stale, 1 rejected");
        }
    }

    @Test
    void emptyKeyIsRejectedWhereItWouldBeStoredAsNull() {
        try (TestDatabase database = Database.H2.create()) {
            HikariDataSource pool = database.pool(config -> config.setConnectionInitSql("SET MODE Oracle"));
            database.execute("CREATE TABLE t (k VARCHAR(9) UNIQUE)");
            NaturalKeyUpsert<String> upsert = NaturalKeyUpsert.<String>into(pool, "t")
                    .key("k", row -> row)
                    .build();

            assertThat(upsert.upsertAll(List.of("", "a")))
                    .hasToString("1 inserted, 0 updated, 0 unchanged, 0 stale, 1 rejected");
        }
    }

    @Test
    void storedVersionOfInfinityBeatsEveryRow() {
        try (TestDatabase database = Database.POSTGRES.create()) {
            database.execute(
                    "CREATE TABLE t (k INT PRIMARY KEY, v TIMESTAMPTZ); INSERT INTO t VALUES (1, 'infinity'), (2, '-infinity')");
            NaturalKeyUpsert<Integer> upsert = NaturalKeyUpsert.<Integer>into(database.pool(), "t")
                    .key("k", row -> row)
                    .version("v", row -> Instant.EPOCH)
                    .build();

            assertThat(List.of(upsert.upsert(1), upsert.upsert(2)))
                    .containsExactly(UpsertOutcome.STALE, UpsertOutcome.UPDATED);
        }
    }

    @Test
    void uncommittedRowIsNotTakenForStoredWhateverIsolationAConnectionComesWith() throws Exception {
        try (TestDatabase database = Database.H2.create()) {
            database.execute("CREATE TABLE t (k INT PRIMARY KEY)");
            HikariDataSource pool = database.pool(config -> config.setMaximumPoolSize(1));
            NaturalKeyUpsert<Integer> upsert = NaturalKeyUpsert.<Integer>into(pool, "t")
                    .key("k", row -> row)
                    .build();
            try (Connection pooled = pool.getConnection()) {
                pooled.unwrap(Connection.class).setTransactionIsolation(Connection.TRANSACTION_READ_UNCOMMITTED);
            }
            try (Connection rival = database.pool().getConnection()) {
                rival.setAutoCommit(false);
                Sql.of("INSERT INTO t VALUES (1)").update(rival);
                CompletableFuture<UpsertOutcome> outcome = CompletableFuture.supplyAsync(() -> upsert.upsert(1));
                while (!outcome.isDone()
                        && database.queryLong(
                                        "SELECT COUNT(*) FROM information_schema.sessions WHERE blocker_id IS NOT NULL")
                                == 0) {
                    Thread.onSpinWait();
                }
                rival.rollback();

                assertThat(outcome.get()).isEqualTo(UpsertOutcome.INSERTED);
            }
        }
    }
}
