package dev.onceguard.systemtests.crashcheck;

import static dev.onceguard.systemtests.crashcheck.Till.KEY;
import static dev.onceguard.systemtests.crashcheck.Till.PAYLOAD;
import static dev.onceguard.systemtests.crashcheck.Till.SCOPE;
import static dev.onceguard.systemtests.crashcheck.Till.TEXT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.onceguard.IdempotencyKey;
import dev.onceguard.Reservation;
import dev.onceguard.testkit.CrashCheck;
import dev.onceguard.testkit.TestGuard;
import dev.onceguard.testservers.Database;
import java.io.IOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Handlers and tests whose fault a check could easily miss, or put down to something else. */
@Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class SubtleHandlersTest {

    private final World world = new World(Database.H2);

    @AfterEach
    void close() {
        world.close();
    }

    @Test
    void aSwallowedFailureToCommitIsCaught() {
        assertFails(check(node -> {
            try (Connection connection = node.dataSource(world.pool).getConnection()) {
                connection.setAutoCommit(false);
                String order = Till.run(
                        node.guard(world.guard).using(world.store.joining(connection)),
                        reservation -> insert(connection));
                try {
                    connection.commit();
                } catch (SQLException onlyLogged) {
                    // The client is told of an order that may have rolled back.
                }
                return order;
            }
        }));
    }

    @Test
    void aTimeoutThatIsTakenForSuccessIsCaught() {
        assertFails(world.check(till -> Till.run(till.guard(), reservation -> {
            try {
                till.provider().charge(reservation.downstreamKey("charge"), 450);
            } catch (IOException e) {
                // The request may never have arrived.
            }
            return "paid";
        })));
    }

    /** As a provider's own client reports every failure, a timeout too. */
    static final class GatewayException extends Exception {
        private static final long serialVersionUID = 1L;

        GatewayException(Throwable cause) {
            super(cause);
        }
    }

    interface Gateway {
        String charge(String key) throws GatewayException;
    }

    @Test
    void aTimeoutThatIsTakenForADeclineIsCaughtWhenTheClientHasItsOwnException() {
        Gateway fake = key -> {
            try {
                return world.outside.provider.charge(key, 450);
            } catch (IOException e) {
                throw new GatewayException(e);
            }
        };
        assertFails(check(node -> Till.run(node.guard(world.guard), reservation -> {
            Gateway gateway = node.service(Gateway.class, fake);
            try {
                return gateway.charge(reservation.downstreamKey("charge"));
            } catch (GatewayException e) {
                return gateway.charge(reservation.downstreamKey("second try"));
            }
        })));
    }

    @Test
    void anObserverThatSeesNoEffectGetsNoPass() {
        CrashCheck check = world.check(till -> "")
                .observe(() -> world.outside.effects())
                .call(node -> Till.run(node.guard(world.guard), reservation -> {
                    try (Connection connection = node.dataSource(world.pool).getConnection()) {
                        return insert(connection);
                    }
                }))
                .build();

        assertThat(check.run().failures()).containsExactly("An effect that is not observed");
    }

    static final class Account {
        final String id = "alice";
        long cents;

        @Override
        public boolean equals(Object other) {
            return other instanceof Account account && id.equals(account.id) && cents == account.cents;
        }

        @Override
        public int hashCode() {
            return Objects.hash(id, cents);
        }

        @Override
        public String toString() {
            return "Account " + id;
        }
    }

    @Test
    void aFakesMutableObjectIsNotComparedWithItself() {
        Account account = new Account();
        assertFails(CrashCheck.builder()
                .setUp(() -> account.cents = 0)
                .call(node -> Till.run(node.guard(world.guard), reservation -> {
                    node.service(Runnable.class, () -> account.cents += 450).run();
                    return "credited";
                }))
                .observe(() -> account));
    }

    @Test
    void aFunctionThatWritesInASelectIsAPoint() {
        try (World postgres = new World(Database.POSTGRES)) {
            postgres.database.execute(
                    "CREATE FUNCTION open_order() RETURNS bigint LANGUAGE sql AS 'WITH made AS"
                            + " (INSERT INTO ledger VALUES (''order'', 0) ON CONFLICT DO NOTHING RETURNING 1) SELECT COUNT(*) FROM made'");
            postgres.database.execute("CREATE FUNCTION book() RETURNS bigint LANGUAGE sql AS"
                    + " 'UPDATE ledger SET cents = cents + 450 WHERE id = ''sales'' RETURNING cents'");
            // Two commits, and a crash between them loses the booking for good.
            assertFails(postgres.check(till -> Till.run(
                    till.guard(),
                    reservation -> till.jdbi().withHandle(handle -> {
                        if (handle.select("SELECT open_order()")
                                        .mapTo(Long.class)
                                        .one()
                                == 1) {
                            handle.select("SELECT book()").mapTo(Long.class).one();
                        }
                        return "booked";
                    }))));
        }
    }

    @Test
    void aKeyThatIsMadeInEachTryIsNamedAsTheCause() {
        String report = assertFails(world.check(till -> till.jdbi()
                .inTransaction(handle -> till.guard()
                        .using(world.store.joining(handle.getConnection()))
                        .run(
                                SCOPE,
                                IdempotencyKey.of(UUID.randomUUID().toString()),
                                PAYLOAD,
                                TEXT,
                                reservation -> Till.book(handle)))));

        assertThat(report.lines().filter(line -> line.startsWith("Remedy")))
                .singleElement()
                .asString()
                .contains("A retry claimed another key");
    }

    @Test
    void aRunCountsAsItsValueInAnOptional() {
        assertPasses(world.check(till -> Optional.of(till.guard()
                .run(
                        SCOPE,
                        KEY,
                        PAYLOAD,
                        TEXT,
                        reservation -> till.provider().charge(reservation.downstreamKey("charge"), 450)))));
    }

    @Test
    void aLockInThisJvmThatTurnsADuplicateAwayGetsNoPass() {
        Set<String> inFlight = ConcurrentHashMap.newKeySet();
        CrashCheck check = world.check(till -> {
                    if (!inFlight.add("key-1")) {
                        throw new IllegalStateException("Try again");
                    }
                    try {
                        return till.jdbi()
                                .inTransaction(handle -> handle.select("SELECT id FROM orders")
                                        .mapTo(String.class)
                                        .findFirst()
                                        .orElseGet(() -> Till.insertOrder(handle, "cash")));
                    } finally {
                        inFlight.remove("key-1");
                    }
                })
                .build();

        assertThat(check.run().toString()).contains("learns of the others in this JVM's memory");
    }

    @Test
    void anExecutorThatTheNodesShareIsNamedAsTheCause() {
        ExecutorService executor = Executors.newSingleThreadExecutor();
        try {
            CrashCheck check = world.check(till -> Till.run(till.guard(), reservation -> {
                        String key = reservation.downstreamKey("charge");
                        return executor.submit(() -> till.provider().charge(key, 450))
                                .get();
                    }))
                    .build();

            assertThatIllegalStateException().isThrownBy(check::run).withMessageContaining("executor");
        } finally {
            executor.shutdownNow();
        }
    }

    @Test
    void aFailedInsertThatIsTakenForADuplicateIsCaught() {
        assertFails(world.check(till -> Till.run(till.guard(), reservation -> {
            try {
                till.jdbi().useHandle(handle -> handle.execute("INSERT INTO ledger VALUES ('order-1', 450)"));
            } catch (RuntimeException takenForADuplicate) {
                // It may as well be a deadlock or a broken connection.
            }
            return "booked";
        })));
    }

    @Test
    void aTestGuardsReservationCompletesInATransactionOnlyOnThatStore() throws SQLException {
        TestGuard test = TestGuard.create();
        Reservation inMemory = test.reservation();
        Reservation onTheStore = test.reservation(world.store);
        try (Connection connection = world.pool.getConnection()) {
            connection.setAutoCommit(false);

            assertThatIllegalStateException()
                    .isThrownBy(() -> inMemory.completeIn(world.store.joining(connection), TEXT, "ordered"))
                    .withMessageContaining("reservation(store)");
            onTheStore.completeIn(world.store.joining(connection), TEXT, "ordered");
            connection.commit();
        }

        assertThatIllegalStateException()
                .isThrownBy(() -> test.retry(onTheStore))
                .withMessageContaining("has completed");
    }

    private CrashCheck.Builder check(CrashCheck.Call call) {
        return world.check(till -> "").call(call);
    }

    private static String insert(Connection connection) throws SQLException {
        try (PreparedStatement insert = connection.prepareStatement("INSERT INTO orders VALUES ('1', 'cash')")) {
            insert.addBatch();
            insert.executeBatch();
        }
        return "ordered";
    }

    private static String assertFails(CrashCheck.Builder check) {
        CrashCheck.Report report = check.build().run();
        assertThat(report.passed()).as("%s", report).isFalse();
        return report.toString();
    }

    private static void assertPasses(CrashCheck.Builder check) {
        CrashCheck.Report report = check.build().run();
        assertThat(report.passed()).as("%s", report).isTrue();
    }
}
