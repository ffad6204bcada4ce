package dev.onceguard.benchmarks;

import com.zaxxer.hikari.HikariConfig;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.message.Disposition;
import dev.onceguard.message.MessageDeduplicator;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TcpProxy;
import dev.onceguard.testservers.TestDatabase;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import javax.sql.DataSource;

/** The comparisons on MySQL. Every variant has a pool of ten, with the same driver settings. */
final class MySqlSuite {

    private static final String DRIVER_SETTINGS =
            "sslMode=DISABLED&useLocalSessionState=true&useServerPrepStmts=true&cachePrepStmts=true&prepStmtCacheSize=250&prepStmtCacheSqlLimit=65536";
    private static final int BATCH = 500;

    private MySqlSuite() {}

    static void firstRuns(Report report) throws Exception {
        try (TestDatabase database = database()) {
            IdempotencyGuard guard = IdempotencyGuard.of(store(pool(database)));
            PlainProtocol protocol = new PlainProtocol(pool(database));
            Variant ours = Workload.firstRuns(guard);
            Variant plain = protocol.firstRuns();
            report.compare("First runs", 1, 0.95, ours, plain);
            report.compare("First runs", 16, 1.8, ours, plain);
            report.compare("First runs", 64, 4.5, ours, plain);
            report.compare("First runs", 256, 8, ours, plain);
            report.compare(
                    "One replay in 50",
                    64,
                    Report.NONE,
                    mixed(ours, Workload.replays(guard)),
                    mixed(plain, protocol.replays()));
        }
    }

    /** As most users have it: statements prepared by the driver, and TLS if the server offers it. */
    static void driverDefaults(Report report) throws Exception {
        try (TestDatabase database = database()) {
            Variant ours = Workload.firstRuns(IdempotencyGuard.of(store(database.pool())));
            Variant plain = new PlainProtocol(database.pool()).firstRuns();
            report.compare("Default URL: first runs", 1, Report.NONE, ours, plain);
            report.compare("Default URL: first runs", 64, Report.NONE, ours, plain);
            compareJoined(
                    report, "Default URL: a joined transaction", Report.NONE, Report.NONE, database, database.pool());
        }
    }

    static void replays(Report report) throws Exception {
        try (TestDatabase database = database()) {
            Variant ours = Workload.replays(IdempotencyGuard.of(store(pool(database))));
            Variant plain = new PlainProtocol(pool(database)).replays();
            report.compare("Replays", 1, 0.85, ours, plain);
            report.compare("Replays", 64, 3, ours, plain);
        }
    }

    static void peers(Report report) throws Exception {
        try (TestDatabase database = database()) {
            IdempotencyGuard guard = IdempotencyGuard.of(store(pool(database)));
            Peers peers = new Peers(database.pool(config -> {
                config.setJdbcUrl(database.url(DRIVER_SETTINGS));
                config.setTransactionIsolation("TRANSACTION_READ_COMMITTED");
            }));
            report.compare("First runs", 64, 2, Workload.firstRuns(guard), peers.spring(), peers.camel());
            Variant spring = Peers.oneByOne(peers.spring(), BATCH);
            Variant camel = Peers.oneByOne(peers.camel(), BATCH);
            report.compare("Batches of 500", 1, 12, batches(guard), spring, camel);
            report.compare(
                    "Batches of 500",
                    1,
                    Report.NONE,
                    batches(guard),
                    peers.inOneTransaction(spring),
                    peers.inOneTransaction(camel));
        }
    }

    static void joined(Report report) throws Exception {
        try (TestDatabase database = database()) {
            compareJoined(report, "A joined transaction", 0.5, 0.45, database, pool(database));
        }
    }

    private static void compareJoined(
            Report report, String work, double targetAlone, double targetOf16, TestDatabase database, DataSource pool)
            throws Exception {
        database.execute("CREATE TABLE orders (id BIGINT AUTO_INCREMENT PRIMARY KEY, amount BIGINT NOT NULL)");
        JdbcIdempotencyStore store = store(pool);
        IdempotencyGuard guard = IdempotencyGuard.of(store);
        Variant ours = transactions(
                "Onceguard",
                pool,
                (connection, number) -> Workload.check(Workload.isFirstRun(guard.using(store.joining(connection))
                        .run(
                                Workload.SCOPE,
                                IdempotencyKey.of(Workload.key(number)),
                                PayloadFingerprint.of(Workload.PAYLOAD),
                                ResultCodec.bytes(),
                                reservation -> insertOrder(connection, number)))));
        Variant bare = transactions("the same, unguarded", pool, MySqlSuite::insertOrder);
        report.compare(work, 1, targetAlone, ours, bare);
        report.compare(work, 16, targetOf16, ours, bare);
    }

    static void delayed(Report report) throws Exception {
        try (TestDatabase database = database();
                TcpProxy proxy = TcpProxy.to(database.address())) {
            Consumer<HikariConfig> viaProxy =
                    config -> config.setJdbcUrl(database.urlVia(proxy) + "&" + DRIVER_SETTINGS);
            IdempotencyGuard guard = IdempotencyGuard.of(store(database.pool(viaProxy)));
            PlainProtocol plain = new PlainProtocol(database.pool(viaProxy));
            Variant ourReplays = Workload.replays(guard);
            Variant plainReplays = plain.replays();
            proxy.delayRequests(Duration.ofMillis(1));
            report.compare("1 ms away: first runs", 1, 0.95, Workload.firstRuns(guard), plain.firstRuns());
            report.compare("1 ms away: first runs", 64, Report.NONE, Workload.firstRuns(guard), plain.firstRuns());
            report.compare("1 ms away: replays", 64, Report.NONE, ourReplays, plainReplays);
        }
    }

    static TestDatabase database() {
        TestDatabase database = Database.MYSQL_9.create();
        // Sized as for a server of its own. The tests' sizes would measure the disk, and stall on checkpoints.
        database.execute("SET GLOBAL innodb_buffer_pool_size = 3 << 30, GLOBAL innodb_redo_log_capacity = 2 << 30");
        database.execute(PlainProtocol.TABLE);
        return database;
    }

    static DataSource pool(TestDatabase database) {
        return database.pool(config -> config.setJdbcUrl(database.url(DRIVER_SETTINGS)));
    }

    static JdbcIdempotencyStore store(DataSource pool) {
        JdbcIdempotencyStore store = JdbcIdempotencyStore.create(pool);
        store.migrate();
        return store;
    }

    private static Variant mixed(Variant firstRuns, Variant replays) {
        return new Variant(
                firstRuns.name(),
                number -> (number % 50 == 0 ? replays : firstRuns).work().run(number));
    }

    private static Variant batches(IdempotencyGuard guard) {
        MessageDeduplicator<String> deduplicator = MessageDeduplicator.<String>builder(guard, "billing")
                .id(id -> id)
                .payload(id -> Workload.PAYLOAD)
                .build();
        return new Variant("Onceguard", number -> {
                    List<String> ids = LongStream.range(number * BATCH, (number + 1) * BATCH)
                            .mapToObj(Workload::key)
                            .toList();
                    List<Disposition> dispositions = deduplicator.handleAll(ids, fresh -> {});
                    Workload.check(Collections.frequency(dispositions, Disposition.HANDLED) == BATCH);
                })
                .inBatchesOf(BATCH);
    }

    private interface Transaction {
        void run(Connection connection, long number) throws SQLException;
    }

    private static Variant transactions(String name, DataSource pool, Transaction transaction) {
        return new Variant(name, number -> {
            try (Connection connection = pool.getConnection()) {
                connection.setAutoCommit(false);
                transaction.run(connection, number);
                connection.commit();
            }
        });
    }

    private static byte[] insertOrder(Connection connection, long amount) throws SQLException {
        try (PreparedStatement insert = connection.prepareStatement("INSERT INTO orders (amount) VALUES (?)")) {
            insert.setLong(1, amount);
            Workload.check(insert.executeUpdate() == 1);
        }
        return Workload.result(amount);
    }
}
