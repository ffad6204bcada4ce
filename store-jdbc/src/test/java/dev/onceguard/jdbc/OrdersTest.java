package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.PAYLOAD;
import static dev.onceguard.jdbc.Fixture.SCOPE;
import static dev.onceguard.jdbc.Fixture.migrated;
import static java.sql.Connection.TRANSACTION_READ_COMMITTED;

import com.zaxxer.hikari.HikariDataSource;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyRecord;
import dev.onceguard.Operation;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.Parameter;

/** Gives each test a store and a table of orders, which has no constraint that could hide a second run. */
@Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
abstract class OrdersTest {

    @Parameter
    Database server;

    TestDatabase database;
    HikariDataSource pool;
    JdbcIdempotencyStore store;
    IdempotencyGuard guard;

    @BeforeEach
    void createTables() {
        database = server.create();
        // SQLite ignores the length of a type.
        String limit = server == Database.SQLITE ? " CHECK (LENGTH(name) <= 40)" : "";
        database.execute("CREATE TABLE orders (name VARCHAR(40) NOT NULL" + limit + ")");
        pool = pool(10);
        store = migrated(pool);
        guard = IdempotencyGuard.of(store);
    }

    @AfterEach
    void dropDatabase() {
        if (database != null) {
            database.close();
        }
    }

    HikariDataSource pool(int size) {
        return database.pool(config -> {
            config.setMaximumPoolSize(size);
            // With none, the pool can leave one of two callers who ask at once without a new connection.
            config.setMinimumIdle(1);
        });
    }

    Connection transaction() throws SQLException {
        return transaction(pool, TRANSACTION_READ_COMMITTED);
    }

    static Connection transaction(DataSource source, int isolation) throws SQLException {
        Connection connection = source.getConnection();
        connection.setTransactionIsolation(isolation);
        connection.setAutoCommit(false);
        return connection;
    }

    static <X extends Exception> Run<String> guarded(IdempotencyGuard guard, String key, Operation<String, X> operation)
            throws X {
        return guard.run(SCOPE, IdempotencyKey.of(key), PAYLOAD, ResultCodec.string(), operation);
    }

    IdempotencyGuard joining(Connection transaction) {
        return guard.using(store.joining(transaction));
    }

    /** A joined run that writes an order and answers with its name. */
    Run<String> order(Connection transaction, String key, String name) throws SQLException {
        return guarded(joining(transaction), key, reservation -> insert(transaction, name));
    }

    String completeIn(Connection transaction, Reservation reservation, String name) throws SQLException {
        return reservation.completeIn(store.joining(transaction), ResultCodec.string(), insert(transaction, name));
    }

    static String insert(Connection connection, String name) throws SQLException {
        Sql.of("INSERT INTO orders (name) VALUES (?)", name).update(connection);
        return name;
    }

    List<String> orders() throws SQLException {
        try (Connection connection = pool.getConnection()) {
            return Sql.of("SELECT name FROM orders").query(connection, row -> row.getString(1));
        }
    }

    IdempotencyRecord recordOf(String key) {
        return guard.find(SCOPE, IdempotencyKey.of(key)).orElseThrow();
    }

    void lock(Connection transaction, String key) throws SQLException {
        Sql.of("SELECT attempt FROM onceguard_records WHERE id = ? FOR UPDATE", idOf(key))
                .queryLong(transaction);
    }

    byte[] idOf(String key) {
        return HexFormat.of().parseHex(recordOf(key).id());
    }

    boolean isInnoDb() {
        return server.name().matches("MYSQL.*|MARIADB");
    }

    /** Returns once each call has either ended or is held up inside the database. */
    void awaitWaitingOrDone(List<? extends Future<?>> calls) throws Exception {
        String waiting = switch (server.name()) {
            case "POSTGRES" -> "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
            case "H2" ->
                "information_schema.sessions WHERE executing_statement IS NOT NULL AND session_id <> SESSION_ID()";
            default -> "information_schema.processlist WHERE db = DATABASE() AND info RLIKE '^(INSERT|UPDATE)'";
        };
        await(() ->
                calls.stream().filter(Future::isDone).count() + database.queryLong("SELECT COUNT(*) FROM " + waiting)
                        >= calls.size());
    }

    /** Polls for what a server does not announce. The test's timeout is the bound. */
    static void await(Callable<Boolean> condition) throws Exception {
        while (!condition.call()) {
            Thread.sleep(20);
        }
    }
}
