package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.SCOPE;
import static dev.onceguard.jdbc.Fixture.migrated;
import static dev.onceguard.jdbc.Fixture.run;
import static dev.onceguard.jdbc.OrdersTest.guarded;
import static dev.onceguard.jdbc.OrdersTest.insert;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.Run;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.sqlite.SQLiteDataSource;

/** What follows from one lock for all writers, and from settings that other databases do not have. */
@Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class SqliteTest {

    private static final Duration LEASE = Duration.ofMillis(600);

    private final TestDatabase database = Database.SQLITE.create();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private DataSource source;
    private JdbcIdempotencyStore store;
    private IdempotencyGuard guard;

    static DataSource unpooled(String url) {
        SQLiteDataSource source = new SQLiteDataSource();
        source.setUrl(url);
        return source;
    }

    private void open(String journal, boolean pooled) {
        database.execute("PRAGMA journal_mode = " + journal);
        database.execute("CREATE TABLE orders (name TEXT)");
        source = pooled ? database.pool() : unpooled(database.url());
        store = migrated(source);
        guard = IdempotencyGuard.of(store);
    }

    @AfterEach
    void close() {
        threads.shutdownNow();
        database.close();
    }

    /** The retry is made in the transaction that has the lock, so it is certain to come before any renewal. */
    @ParameterizedTest
    @CsvSource({"DELETE, false, 1", "DELETE, false, 8000000", "WAL, true, 1"})
    void aTransactionThatOutlastsTheLeaseDoesNotCostIt(String journal, boolean pooled, int bytes) throws Exception {
        open(journal, pooled);
        Run<String> first = guarded(guard.toBuilder().lease(LEASE).build(), "k", reservation -> {
            try (Connection tx = transaction()) {
                // What outgrows the cache locks out the readers too.
                Sql.of("INSERT INTO orders VALUES (zeroblob(?))", bytes).update(tx);
                Thread.sleep(LEASE.toMillis() * 3 / 2);
                assertThatThrownBy(() -> order(tx, "k")).isInstanceOf(OperationInProgressException.class);
                tx.commit();
            }
            return "first";
        });

        assertThat(first.recorded()).isTrue();
        assertThat(run(guard, "k", "second").value()).isEqualTo("first");
    }

    @ParameterizedTest
    @ValueSource(strings = {"DELETE", "WAL"})
    void joinedCallersWaitForEachOtherAndRunEachKeyOnce(String journal) throws Exception {
        open(journal, true);
        AtomicInteger next = new AtomicInteger();
        together(8, () -> {
            for (int call = next.getAndIncrement(); call < 80; call = next.getAndIncrement()) {
                try (Connection tx = transaction()) {
                    assertThat(order(tx, "k" + call / 2).value()).isEqualTo("k" + call / 2);
                    tx.commit();
                }
            }
            return true;
        });

        assertThat(database.queryLong("SELECT COUNT(*) FROM orders")).isEqualTo(40);
    }

    @ParameterizedTest
    @ValueSource(strings = {"DELETE", "WAL"})
    void aTransactionThatHasReadGetsItsAnswersWithoutHoldingUpTheWriter(String journal) throws Exception {
        open(journal, true);
        run(guard, "done", "stored");
        try (Connection writer = transaction();
                Connection reader = transaction()) {
            Sql.of("SELECT COUNT(*) FROM orders").queryLong(reader);
            order(writer, "k");
            // Without WAL it waits for the reader, and fails if that waits as long for it.
            Future<?> commit = threads.submit(() -> {
                writer.commit();
                return true;
            });

            assertThat(order(reader, "done").value()).isEqualTo("stored");
            assertThatThrownBy(() -> order(reader, "new")).isInstanceOf(OperationInProgressException.class);
            reader.rollback();
            commit.get(10, SECONDS);
        }
        assertThat(run(guard, "k", "second").replayed()).isTrue();
    }

    @Test
    void anErasureWaitsForAJoinedCallThatItCannotSee() throws Exception {
        open("WAL", true);
        Future<Long> erased;
        try (Connection tx = transaction()) {
            order(tx, "k");
            erased = threads.submit(() -> store.eraseResults(new byte[0], new byte[] {2}));
            Thread.sleep(200);
            tx.commit();
        }
        assertThat(erased.get()).isEqualTo(1);
    }

    @Test
    void manyMayMigrateAtOnceAndNoneWaitsForAWriterAfterwards() throws Exception {
        together(8, () -> migrated(unpooled(database.url())));

        source = unpooled(database.url());
        try (Connection tx = transaction()) {
            Sql.of("DELETE FROM onceguard_records").update(tx);
            assertThat(IdempotencyGuard.of(migrated(source)).find(SCOPE, IdempotencyKey.of("k")))
                    .isEmpty();
        }
    }

    @Test
    void aTableOfALaterFormatIsRefused() {
        database.execute("CREATE TABLE Onceguard_Records ( /* Onceguard format 2 */ id BLOB)");

        assertThatThrownBy(() -> migrated(unpooled(database.url()))).hasMessageContaining("has format 2");
    }

    @Test
    void aJdbisTransactionIsJoined() {
        Jdbi jdbi = Jdbi.create(database.url());
        store = JdbcIdempotencyStore.builder(jdbi).table("main.keys").build();
        store.migrate();
        guard = IdempotencyGuard.of(store);

        jdbi.useTransaction(handle -> {
            run(guard, "k", "rolled back");
            handle.rollback();
        });

        assertThat(run(guard, "k", "kept").replayed()).isFalse();
        assertThat(run(guard, "k", "third").value()).isEqualTo("kept");
    }

    @Test
    void aConnectionGoesBackWithItsOwnSettings() throws Exception {
        source = database.pool(config -> {
            config.setJdbcUrl(database.url("synchronous=NORMAL&busy_timeout=1234"));
            config.setMaximumPoolSize(1);
        });
        run(IdempotencyGuard.of(migrated(source)), "k", "done");

        try (Connection connection = source.getConnection()) {
            assertThat(Sql.of("PRAGMA synchronous").queryLong(connection)).isEqualTo(1);
            assertThat(Sql.of("PRAGMA busy_timeout").queryLong(connection)).isEqualTo(1234);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"", ":memory:", "file::memory:?cache=shared", "file:keys?mode=memory"})
    void aDatabaseWithoutAFileIsRefused(String name) {
        assertThatThrownBy(() -> migrated(unpooled("jdbc:sqlite:" + name)))
                .isInstanceOf(StoreUnavailableException.class)
                .hasMessageContaining("jdbc:sqlite:app.db");
    }

    @ParameterizedTest
    @CsvSource({
        "synchronous=OFF, synchronous=OFF",
        "journal_mode=OFF, journal_mode=off",
        "journal_mode=MEMORY, journal_mode=memory",
        "read_uncommitted=true, read_uncommitted"
    })
    void aSettingThatCanLoseAKeyIsRefusedBeforeAnythingRuns(String setting, String named) throws Exception {
        open("DELETE", false);
        source = unpooled(database.url(setting));
        store = JdbcIdempotencyStore.create(source);
        guard = IdempotencyGuard.of(store);

        assertThatThrownBy(store::migrate).hasMessageContaining(named);
        assertThatThrownBy(() -> run(guard, "k", "ran")).hasStackTraceContaining(named);
        try (Connection tx = transaction()) {
            assertThatThrownBy(() -> order(tx, "k")).hasStackTraceContaining(named);
        }
    }

    private Connection transaction() throws SQLException {
        Connection connection = source.getConnection();
        connection.setAutoCommit(false);
        return connection;
    }

    private Run<String> order(Connection tx, String key) throws SQLException {
        return guarded(guard.using(store.joining(tx)), key, reservation -> insert(tx, key));
    }

    private void together(int count, Callable<Object> work) throws Exception {
        CyclicBarrier start = new CyclicBarrier(count);
        List<Callable<Object>> all = Collections.nCopies(count, () -> {
            start.await();
            return work.call();
        });
        for (Future<Object> each : threads.invokeAll(all)) {
            each.get();
        }
    }
}
