package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.ResultCodec;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.message.Disposition;
import dev.onceguard.message.MessageDeduplicator;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.PgBouncer;
import dev.onceguard.testservers.TestDatabase;
import dev.onceguard.testservers.Threads;
import dev.onceguard.upsert.NaturalKeyUpsert;
import dev.onceguard.upsert.UpsertReport;
import java.sql.Connection;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.postgresql.ds.PGSimpleDataSource;

/** Ten connections share three sessions of the server, and change session with each transaction. */
class PgBouncerTest {

    @AutoClose
    private TestDatabase database;

    @AutoClose
    private PgBouncer bouncer;

    private DataSource pool;

    @BeforeEach
    void start() {
        database = Database.POSTGRES.create();
        bouncer = PgBouncer.before(database, 3);
        pool = database.pool(config -> config.setJdbcUrl(bouncer.url("prepareThreshold=0")));
    }

    @Test
    void storeNamesTheSettingThatTheDriverLacks() {
        Fixture.migrated(pool);
        try (PgBouncer single = PgBouncer.before(database, 1)) {
            IdempotencyGuard guard =
                    IdempotencyGuard.of(JdbcIdempotencyStore.create(unpooled(single.url("prepareThreshold=1"))));

            assertThatThrownBy(() -> IntStream.range(0, 3).forEach(key -> run(guard, "k" + key, "answer")))
                    .isInstanceOf(StoreUnavailableException.class)
                    .hasMessageContainingAll("already exists", "prepareThreshold=0");
        }
    }

    @Test
    void nodesMigrateAtOnceAndLeaveNoLockInASession() throws Exception {
        Threads.race(6, thread -> Fixture.migrated(pool));

        assertThat(database.queryLong("SELECT COUNT(*) FROM onceguard_records")).isZero();
        assertThat(database.queryLong("SELECT COUNT(*) FROM pg_locks JOIN pg_database d ON d.oid = database"
                        + " WHERE locktype = 'advisory' AND datname = current_database()"))
                .isZero();
    }

    @Test
    void manyThreadsRunEachKeyOnce() throws Exception {
        IdempotencyGuard guard = IdempotencyGuard.builder(Fixture.migrated(pool))
                .waitForResult(Duration.ofMinutes(1))
                .build();
        AtomicInteger runs = new AtomicInteger();

        List<List<String>> answers = Threads.race(
                16,
                thread -> IntStream.range(0, 25)
                        .mapToObj(key -> guard.run(
                                        Fixture.SCOPE,
                                        IdempotencyKey.of("k" + key),
                                        Fixture.PAYLOAD,
                                        ResultCodec.string(),
                                        reservation -> "run " + runs.incrementAndGet())
                                .value())
                        .toList());

        assertThat(runs).hasValue(25);
        assertThat(answers).containsOnly(answers.get(0));
    }

    @Test
    void batchesHandleEachMessageOnce() {
        MessageDeduplicator<String> billing = MessageDeduplicator.<String>builder(
                        IdempotencyGuard.of(Fixture.migrated(pool)), "billing")
                .id(id -> id)
                .build();
        List<String> ids = IntStream.range(0, 800).mapToObj(i -> "m" + i).toList();
        List<String> handled = new ArrayList<>();

        for (int from = 0; from <= 600; from += 100) {
            billing.handleAll(ids.subList(from, from + 200), handled::addAll);
        }

        assertThat(billing.handleAll(ids, handled::addAll)).containsOnly(Disposition.DUPLICATE);
        assertThat(handled).isEqualTo(ids);
    }

    @Test
    void joinedRecordCommitsWithItsTransactionOrNotAtAll() throws Exception {
        database.execute("CREATE TABLE orders (k INT)");
        JdbcIdempotencyStore store = Fixture.migrated(pool);
        IdempotencyGuard guard = IdempotencyGuard.of(store);

        Threads.race(8, thread -> {
            try (Connection tx = pool.getConnection();
                    Statement statement = tx.createStatement()) {
                tx.setAutoCommit(false);
                for (int attempt = 1; attempt <= 8; attempt++) {
                    if (!run(guard.using(store.joining(tx)), "k" + thread, "attempt " + attempt)
                            .replayed()) {
                        statement.executeUpdate("INSERT INTO orders VALUES (" + thread + ")");
                    }
                    if (attempt < 3) {
                        tx.rollback();
                    } else {
                        tx.commit();
                    }
                }
            }
            return thread;
        });

        assertThat(database.queryLong("SELECT COUNT(*) FROM orders")).isEqualTo(8);
        assertThat(run(guard, "k0", "later").value()).isEqualTo("attempt 3");
    }

    @Test
    void workersLoadEachKeyOnce() throws Exception {
        database.execute("CREATE TABLE t (k INT PRIMARY KEY)");
        NaturalKeyUpsert<Integer> upsert = intoT(pool).build();
        List<Integer> feed = IntStream.range(0, 1500).boxed().toList();

        List<UpsertReport> reports = Threads.race(4, thread -> upsert.upsertAll(feed));

        assertThat(reports.stream().mapToLong(UpsertReport::inserted).sum()).isEqualTo(1500);
        assertThat(reports.stream().mapToLong(UpsertReport::unchanged).sum()).isEqualTo(4500);
    }

    /** A setting of the session would be made in one session, and missed or undone in another. */
    @Test
    void upsertSetsTheIsolationOfItsOwnTransactionsOnly() throws Exception {
        database.execute("CREATE TABLE t (k INT PRIMARY KEY,"
                + " own TEXT DEFAULT current_setting('transaction_isolation'),"
                + " others TEXT DEFAULT current_setting('default_transaction_isolation'))");
        database.execute("DO $$ BEGIN EXECUTE format("
                + "'ALTER DATABASE %I SET default_transaction_isolation = serializable', current_database()); END $$");
        try (PgBouncer strict = PgBouncer.before(database, 3)) {
            NaturalKeyUpsert<Integer> upsert =
                    intoT(unpooled(strict.url("prepareThreshold=0"))).build();

            Threads.race(8, upsert::upsert);
        }
        assertThat(database.queryLong(
                        "SELECT COUNT(*) FROM t WHERE own = 'read committed' AND others = 'serializable'"))
                .isEqualTo(8);
    }

    /** Each new connection numbers its statements from 1, and the one session has that name already. */
    @Test
    void upsertNamesTheSettingThatTheDriverLacks() {
        database.execute("CREATE TABLE t (k INT PRIMARY KEY)");
        try (PgBouncer single = PgBouncer.before(database, 1)) {
            NaturalKeyUpsert<Integer> upsert = intoT(unpooled(single.url(""))).build();

            assertThatThrownBy(() -> IntStream.range(0, 3).forEach(upsert::upsert))
                    .isInstanceOf(StoreUnavailableException.class)
                    .hasMessageContainingAll("already exists", "prepareThreshold=0");
            assertThatThrownBy(intoT(unpooled(single.url("prepareThreshold=1")))::build)
                    .isInstanceOf(StoreUnavailableException.class)
                    .hasMessageContainingAll("already exists", "prepareThreshold=0");
        }
    }

    /** Another client empties the one session, which is then like any that has not seen the statement. */
    @Test
    void upsertNamesTheSettingWhenTheSessionLacksAStatement() throws Exception {
        database.execute("CREATE TABLE t (k INT PRIMARY KEY)");
        try (PgBouncer single = PgBouncer.before(database, 1);
                Connection other = unpooled(single.url("prepareThreshold=0")).getConnection();
                Statement statement = other.createStatement()) {
            NaturalKeyUpsert<Integer> upsert = intoT(database.pool(config -> {
                        config.setJdbcUrl(single.url(""));
                        config.setMaximumPoolSize(1);
                    }))
                    .build();
            upsert.upsert(1);
            statement.execute("DEALLOCATE ALL");

            assertThatThrownBy(() -> upsert.upsert(2))
                    .isInstanceOf(StoreUnavailableException.class)
                    .hasMessageContainingAll("does not exist", "prepareThreshold=0");
        }
    }

    private static NaturalKeyUpsert.Builder<Integer> intoT(DataSource source) {
        return NaturalKeyUpsert.<Integer>into(source, "t").key("k", row -> row);
    }

    private static DataSource unpooled(String url) {
        PGSimpleDataSource source = new PGSimpleDataSource();
        source.setUrl(url);
        return source;
    }
}
