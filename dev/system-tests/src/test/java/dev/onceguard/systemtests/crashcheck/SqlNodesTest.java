package dev.onceguard.systemtests.crashcheck;

import static dev.onceguard.systemtests.crashcheck.Till.TEXT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.testkit.CrashCheck;
import dev.onceguard.testservers.Database;
import java.sql.Connection;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** What a node's connections do when it crashes, and when it meets another node's locks. */
@ParameterizedClass
@EnumSource(names = {"H2", "MYSQL_9", "MARIADB", "POSTGRES"})
class SqlNodesTest {

    private static World world;

    @Parameter
    Database server;

    @BeforeParameterizedClassInvocation
    static void open(Database server) {
        world = new World(server);
    }

    @AfterParameterizedClassInvocation
    static void close() {
        world.close();
    }

    @Test
    void aCrashedNodeCannotCommitInItsFinallyBlock() {
        assertPasses(world.check(till -> {
            try (Handle handle = till.jdbi().open()) {
                Connection connection = handle.getConnection();
                connection.setAutoCommit(false);
                try {
                    return Till.run(
                            till.guard().using(world.store.joining(connection)),
                            reservation -> Till.insertOrder(handle, "cash"));
                } finally {
                    connection.commit();
                    connection.setAutoCommit(true);
                }
            }
        }));
    }

    /** Had it given up on the lock, it would have thrown, or been told that the key is in progress. */
    @Test
    void aDuplicateWaitsForTheRowLockAndThenGoesOn() {
        List<RuntimeException> thrown = new CopyOnWriteArrayList<>();

        assertPasses(world.check(till -> {
            try {
                return till.writesInJoinedMode();
            } catch (RuntimeException e) {
                thrown.add(e);
                throw e;
            }
        }));

        assertThat(thrown).as("one for each lost request or reply").hasSize(6);
    }

    @Test
    void aLockingReadKeepsAHandlerWithNoGuardSafeAndAPlainOneDoesNot() {
        assertPasses(world.check(till -> bookUnlessBooked(till, " FOR UPDATE")));

        assertThat(world.check(till -> bookUnlessBooked(till, "")).build().run().failures())
                .anyMatch(schedule -> schedule.startsWith("A duplicate before UPDATE ledger"));
    }

    private static String bookUnlessBooked(Till till, String lock) {
        return till.jdbi()
                .inTransaction(handle -> handle.select("SELECT cents FROM ledger WHERE id = 'sales'" + lock)
                                        .mapTo(Long.class)
                                        .one()
                                == 0
                        ? Till.book(handle)
                        : "booked");
    }

    @Test
    void aCrashFreesTheLocksOfItsSession() {
        String lock = switch (server) {
            case H2 -> "SELECT 1";
            case POSTGRES -> "SELECT pg_advisory_lock(7)";
            default -> "SELECT GET_LOCK(DATABASE(), 60)";
        };
        String unlock = server == Database.POSTGRES
                ? "SELECT pg_advisory_unlock(7)"
                : lock.replace("GET_LOCK", "RELEASE_LOCK").replace(", 60", "");

        CrashCheck.Report report = world.check(till -> till.jdbi().withHandle(handle -> {
                    handle.execute(lock);
                    String booked = handle.select("SELECT cents FROM ledger")
                                            .mapTo(Long.class)
                                            .one()
                                    == 0
                            ? Till.book(handle)
                            : "booked";
                    handle.execute(unlock);
                    return booked;
                }))
                .build()
                .run();

        assertThat(report.passed()).as("H2 has no such lock. %s", report).isEqualTo(server != Database.H2);
    }

    @Test
    void aTransactionThatIsBegunAndEndedInSqlCountsAsOne() {
        CrashCheck.Report report = world.check(till -> Till.run(
                        till.guard(),
                        reservation -> till.jdbi().withHandle(handle -> {
                            try (Statement statement = handle.getConnection().createStatement()) {
                                statement.execute("BEGIN");
                                statement.execute(
                                        "/* the order */ insert into orders values ('1', 'it''s an UPDATE of x')");
                                statement.execute("COMMIT");
                            }
                            return "ordered";
                        })))
                .build()
                .run();

        assertThat(report.failures())
                .anyMatch(schedule -> schedule.startsWith("A crash after the commit"))
                .noneMatch(schedule -> schedule.startsWith("A crash after INSERT INTO orders"))
                .anyMatch(schedule -> schedule.startsWith("A long pause after INSERT INTO orders"));
    }

    @Test
    void aStoreOnTheNodesJdbiJoinsItsTransactionAsInProduction() {
        assertThat(assertPasses(world.check(till -> "").call(node -> {
                    Jdbi jdbi = Jdbi.create(node.dataSource(world.pool));
                    IdempotencyGuard guard = node.guard(IdempotencyGuard.of(JdbcIdempotencyStore.create(jdbi)));
                    return jdbi.inTransaction(
                            handle -> Till.run(guard, reservation -> Till.insertOrder(handle, "cash")));
                })))
                .contains("the claim", "INSERT INTO orders", "storing the result", "the commit");
    }

    @Test
    void aGuardThatIsNotTheNodesIsRefused() {
        CrashCheck check = world.check(
                        till -> Till.run(world.guard, reservation -> till.jdbi().withHandle(Till::book)))
                .build();

        assertThatIllegalStateException().isThrownBy(check::run).withMessageContaining("node.guard(guard)");
        world.guard.forget(Till.SCOPE, Till.KEY);
    }

    @Test
    void aWriteThatBypassesTheNodeGetsNoPass() {
        Jdbi real = Jdbi.create(world.pool);

        CrashCheck.Report report = world.check(till -> real.inTransaction(handle ->
                        Till.run(till.guard(), reservation -> reservation.step("book", TEXT, key -> "booked"))
                                + handle.execute("UPDATE ledger SET cents = 450")))
                .build()
                .run();

        assertThat(report.failures()).containsExactly("An effect that bypasses the node");
        assertThat(report.toString())
                .contains("between storing the result (Till.java:", "and the answer", "node.dataSource(pool)");
    }

    @Test
    void repeatsGiveTheSameReportThoughNodesBlock() {
        CrashCheck check = world.check(Till::booksOnASecondConnection).build();

        assertThat(Stream.generate(() -> check.run().toString()).limit(3).distinct())
                .hasSize(1);
    }

    private static String assertPasses(CrashCheck.Builder check) {
        CrashCheck.Report report = check.build().run();
        assertThat(report.passed()).as("%s", report).isTrue();
        return report.toString();
    }
}
