package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.SCOPE;
import static dev.onceguard.jdbc.Fixture.bringNewKeys;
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
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.testkit.CrashCheck;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import dev.onceguard.upsert.NaturalKeyUpsert;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.Connection;
import java.sql.DriverManager;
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
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.sqlite.SQLiteDataSource;

/** What follows from one lock for all writers, and from settings that other databases do not have. */
@Timeout(value = 20, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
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
        open(journal, pooled ? database.pool() : unpooled(database.url()));
    }

    private void open(String journal, DataSource chosen) {
        database.execute("PRAGMA journal_mode = " + journal);
        database.execute("CREATE TABLE orders (name TEXT)");
        source = chosen;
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
    @CsvSource({"DELETE, false, DEFERRED, 8000000", "DELETE, true, IMMEDIATE, 8000000", "WAL, true, DEFERRED, 1"})
    void aTransactionThatOutlastsTheLeaseDoesNotCostIt(String journal, boolean pooled, String mode, int bytes)
            throws Exception {
        open(journal, pooled ? pool(1, mode) : unpooled(database.url()));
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
    @CsvSource({"DELETE, DEFERRED", "WAL, DEFERRED", "WAL, IMMEDIATE"})
    void joinedCallersWaitForEachOtherAndRunEachKeyOnce(String journal, String mode) throws Exception {
        open(journal, pool(8, mode));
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

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aCompletionThatWasRolledBackIsNotRecordedThoughAnotherWriterHasTheLock(boolean closed) throws Exception {
        open("DELETE", true);
        try (Connection tx = transaction();
                Connection other = transaction()) {
            Run<String> first = guarded(guard, "k", reservation -> {
                reservation.completeIn(store.joining(tx), ResultCodec.string(), insert(tx, "rolled back"));
                tx.rollback();
                if (closed) {
                    tx.close();
                }
                insert(other, "unrelated");
                Future<?> unused = threads.submit(() -> {
                    // Longer than a renewal waits.
                    Thread.sleep(1300);
                    other.commit();
                    return true;
                });
                return "rolled back";
            });

            assertThat(first.recorded()).isFalse();
            assertThat(run(guard, "k", "second").replayed()).isFalse();
        }
    }

    @Test
    void aReplayAmongNewKeysDoesNotWaitForTheLock() throws Exception {
        open("WAL", true);
        bringNewKeys(guard, "k");
        try (Connection tx = transaction()) {
            insert(tx, "locks the file");

            assertThat(threads.submit(() -> run(guard, "k0", "second").value()))
                    .succeedsWithin(Duration.ofSeconds(3))
                    .isEqualTo("first");
        }
    }

    @Test
    void aTransactionThatSqliteHasRolledBackCommitsNoResult() throws Exception {
        open("DELETE", false);
        database.execute("CREATE TABLE coupons (code TEXT NOT NULL ON CONFLICT ROLLBACK)");
        try (Connection tx = transaction()) {
            assertThatThrownBy(() -> guarded(guard, "k", reservation -> {
                        insert(tx, "lost");
                        assertThatThrownBy(() -> Sql.of("INSERT INTO coupons VALUES (NULL)")
                                        .update(tx))
                                .isInstanceOf(SQLException.class);
                        return reservation.completeIn(store.joining(tx), ResultCodec.string(), "lost");
                    }))
                    .hasStackTraceContaining("SQLite has rolled this transaction back");
        }
        assertThat(run(guard, "k", "second").replayed()).isFalse();
    }

    /** The driver has turned auto-commit off by then, and a pool lends such a connection again. */
    @Test
    void aTransactionThatCouldNotBeginIsNotJoined() throws Exception {
        open("WAL", false);
        try (Connection unbegun =
                DriverManager.getConnection(database.url("transaction_mode=IMMEDIATE&busy_timeout=1"))) {
            try (Connection writer = transaction()) {
                insert(writer, "unrelated");
                assertThatThrownBy(() -> unbegun.setAutoCommit(false)).hasMessageContaining("SQLITE_BUSY");
            }
            assertThatThrownBy(() -> order(unbegun, "k")).hasStackTraceContaining("never began it");
        }
        assertThat(database.queryLong("SELECT COUNT(*) FROM orders")).isZero();
    }

    @Test
    @DisabledOnOs(OS.WINDOWS)
    void everyNameOfTheFileLeadsToOneFolderThatItsUsersMayWrite(@TempDir Path elsewhere) throws Exception {
        open("DELETE", false);
        Files.setPosixFilePermissions(file(), PosixFilePermissions.fromString("rw-rw----"));
        Path link = Files.createSymbolicLink(elsewhere.resolve("a link"), file());
        List<Object> names = List.of(link, Path.of("").toAbsolutePath().relativize(file()), link.toUri() + "?mode=rw");

        for (Object name : names) {
            IdempotencyGuard named = IdempotencyGuard.of(migrated(unpooled("jdbc:sqlite:" + name)));
            guarded(named.toBuilder().lease(LEASE).build(), "k" + names.indexOf(name), reservation -> {
                try (Connection tx = transaction()) {
                    insert(tx, "locks the file");
                    OrdersTest.await(() -> Files.exists(leases()) && !notes().isEmpty());
                }
                return "done";
            });
            OrdersTest.await(() -> notes().isEmpty());
        }

        assertThat(Files.getPosixFilePermissions(leases())).isEqualTo(PosixFilePermissions.fromString("rwxrwx---"));
    }

    @Test
    void nothingRunsWhereALeaseCouldNotBeKept() throws Exception {
        open("DELETE", false);
        Files.createFile(leases());

        assertThatThrownBy(() -> run(guard, "k", "ran")).hasStackTraceContaining("must be able to read and write");
    }

    /** It would outlast the timeout if each wait for the lock took seconds to count. */
    @Test
    void aCrashCheckSeesWhoWaitsForTheLock() {
        open("DELETE", true);

        CrashCheck.Report report = CrashCheck.builder()
                .setUp(() -> database.execute("DELETE FROM orders"))
                .call(node -> {
                    try (Connection tx = node.dataSource(source).getConnection()) {
                        tx.setAutoCommit(false);
                        Run<String> run = guarded(
                                node.guard(guard).using(store.joining(tx)), "k", reservation -> insert(tx, "k"));
                        tx.commit();
                        return run.value();
                    }
                })
                .observe(() -> database.queryLong("SELECT COUNT(*) FROM orders"))
                .build()
                .run();

        assertThat(report.passed()).as("%s", report).isTrue();
    }

    @Test
    void aFeedIsRefusedByName() {
        open("DELETE", false);

        assertThatThrownBy(() -> NaturalKeyUpsert.<String>into(source, "orders")
                        .key("name", name -> name)
                        .build()
                        .upsert("one"))
                .hasMessageContaining("in SQLite, but cannot load feeds");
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

    private DataSource pool(int size, String mode) {
        return database.pool(config -> {
            config.setJdbcUrl(database.url("transaction_mode=" + mode));
            config.setMaximumPoolSize(size);
        });
    }

    private Path file() {
        return Path.of(database.url().substring("jdbc:sqlite:".length()));
    }

    private Path leases() {
        return Path.of(file() + "-onceguard_records-leases");
    }

    private List<Path> notes() throws IOException {
        try (Stream<Path> notes = Files.list(leases())) {
            return notes.toList();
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
