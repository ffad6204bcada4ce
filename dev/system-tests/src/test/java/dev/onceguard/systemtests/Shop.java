package dev.onceguard.systemtests;

import com.zaxxer.hikari.HikariDataSource;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Operation;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.systemtests.Cell.Point;
import dev.onceguard.testkit.Node;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;

/** An application that charges a card and inserts an order in each of the modes, and announces each point. */
final class Shop implements AutoCloseable {

    private static final ResultCodec<String> TEXT = ResultCodec.string();

    interface Provider {
        void charge(String cell, String downstreamKey);
    }

    private final HikariDataSource pool;
    private final Jdbi jdbi;
    private final JdbcIdempotencyStore store;
    private final IdempotencyGuard guard;
    private final Provider provider;

    Shop(String url, Duration lease) {
        pool = new HikariDataSource();
        jdbi = Jdbi.create(pool);
        store = JdbcIdempotencyStore.create(pool);
        // On a connection of its own, because no rollback takes back a call to a provider.
        provider = (cell, downstreamKey) -> {
            try (Handle own = jdbi.open()) {
                own.execute("INSERT INTO provider_calls VALUES (?, ?)", cell, downstreamKey);
            }
        };
        pool.setJdbcUrl(url);
        pool.setMinimumIdle(2);
        // Each cell may hold a transaction while it calls the provider.
        pool.setMaximumPoolSize(2 * Cell.all().size());
        guard = IdempotencyGuard.builder(store).lease(lease).build();
    }

    /** The same shop on a simulated process. */
    Shop(Shop real, Node node) {
        pool = real.pool;
        jdbi = Jdbi.create(node.dataSource(pool));
        store = real.store;
        guard = node.guard(real.guard);
        provider = node.service(Provider.class, real.provider);
    }

    /** The same shop, whose provider keeps its calls in another's database. */
    Shop(Shop real, Shop withProvider) {
        pool = real.pool;
        jdbi = real.jdbi;
        store = real.store;
        guard = real.guard;
        provider = withProvider.provider;
    }

    /** No unique index: a second order or charge has to show. */
    void createTables() {
        store.migrate();
        jdbi.useHandle(handle -> {
            handle.execute("CREATE TABLE orders (cell VARCHAR(40), id VARCHAR(40))");
            handle.execute("CREATE TABLE provider_calls (cell VARCHAR(40), downstream_key VARCHAR(40))");
        });
    }

    /** Returns the order's id. */
    String placeOrder(Cell cell, Consumer<Point> passed) {
        return switch (cell.mode()) {
            case LEASE -> underLease(cell, passed);
            case JOINED -> joined(cell, passed);
            case COMPLETE_IN -> completingIn(cell, passed);
        };
    }

    private String underLease(Cell cell, Consumer<Point> passed) {
        String answer = run(guard, cell, reservation -> {
            chargeInStep(reservation, cell, passed);
            String order = jdbi.inTransaction(handle -> insertOrder(handle, cell, passed));
            passed.accept(Point.COMMIT);
            return order;
        });
        passed.accept(Point.COMPLETION);
        return answer;
    }

    private String joined(Cell cell, Consumer<Point> passed) {
        String answer = jdbi.inTransaction(handle -> {
            String order = run(guard.using(store.joining(handle.getConnection())), cell, reservation -> {
                passed.accept(Point.CLAIM);
                charge(reservation.downstreamKey("charge"), cell, passed);
                return insertOrder(handle, cell, passed);
            });
            passed.accept(Point.COMPLETION);
            return order;
        });
        passed.accept(Point.COMMIT);
        return answer;
    }

    private String completingIn(Cell cell, Consumer<Point> passed) {
        return run(guard, cell, reservation -> {
            chargeInStep(reservation, cell, passed);
            String answer = jdbi.inTransaction(handle -> {
                String order = insertOrder(handle, cell, passed);
                reservation.completeIn(store.joining(handle.getConnection()), TEXT, order);
                passed.accept(Point.COMPLETION);
                return order;
            });
            passed.accept(Point.COMMIT);
            return answer;
        });
    }

    private static String run(IdempotencyGuard guard, Cell cell, Operation<String, RuntimeException> operation) {
        return guard.run(
                        IdempotencyScope.of("shop"),
                        IdempotencyKey.of(cell.key()),
                        PayloadFingerprint.of("20 EUR"),
                        TEXT,
                        operation)
                .value();
    }

    private void chargeInStep(Reservation reservation, Cell cell, Consumer<Point> passed) {
        passed.accept(Point.CLAIM);
        reservation.step("charge", TEXT, downstreamKey -> charge(downstreamKey, cell, passed));
        passed.accept(Point.STEP);
    }

    private String charge(String downstreamKey, Cell cell, Consumer<Point> passed) {
        provider.charge(cell.key(), downstreamKey);
        passed.accept(Point.CHARGE);
        return "receipt";
    }

    private static String insertOrder(Handle transaction, Cell cell, Consumer<Point> passed) {
        String id = UUID.randomUUID().toString();
        transaction.execute("INSERT INTO orders VALUES (?, ?)", cell.key(), id);
        passed.accept(Point.INSERT);
        return id;
    }

    void emptyTables() {
        jdbi.useHandle(handle -> {
            handle.execute("DELETE FROM orders");
            handle.execute("DELETE FROM provider_calls");
        });
    }

    List<String> orders(Cell cell) {
        return select("SELECT id FROM orders WHERE cell = ?", cell);
    }

    /** The downstream key of each call. */
    List<String> providerCalls(Cell cell) {
        return select("SELECT downstream_key FROM provider_calls WHERE cell = ?", cell);
    }

    private List<String> select(String sql, Cell cell) {
        return jdbi.withHandle(
                handle -> handle.select(sql, cell.key()).mapTo(String.class).list());
    }

    @Override
    public void close() {
        pool.close();
    }
}
