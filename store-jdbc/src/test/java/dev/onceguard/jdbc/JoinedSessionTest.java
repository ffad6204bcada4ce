package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.begin;
import static java.sql.Connection.TRANSACTION_REPEATABLE_READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.params.provider.EnumSource.Mode.MATCH_ANY;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.Outcome;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.Threads;
import java.sql.Connection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

@ParameterizedClass
@EnumSource(value = Database.class, mode = MATCH_ANY, names = "MYSQL.*|MARIADB")
class JoinedSessionTest extends OrdersTest {

    @Test
    void firstRunIsOneCommit() throws Exception {
        DataSource oneConnection = pool(1);

        Map<String, Long> sent = SessionCounts.during(oneConnection, () -> {
            try (Connection tx = oneConnection.getConnection()) {
                tx.setAutoCommit(false);
                order(tx, "k1", "first");
                assertThat(database.queryLong("SELECT COUNT(*) FROM onceguard_records"))
                        .isZero();
                tx.commit();
            }
        });

        assertThat(sent)
                .containsEntry("Com_commit", 1L)
                .containsEntry("Com_insert", 1L)
                .containsEntry("Com_insert_select", 1L)
                .containsEntry("Com_update", 1L)
                .containsEntry("Com_select", 1L);
    }

    @Test
    void sessionIsAsItWasAfterAFirstRunATakeoverAndATimeout() throws Exception {
        ((Outcome.Started) begin(guard, "failed")).reservation().close();
        try (Connection rival = transaction();
                Connection tx = transaction()) {
            order(rival, "held", "rival");
            Sql.of("SET innodb_lock_wait_timeout = 1").update(tx);
            Sql.of("SELECT LAST_INSERT_ID(77)").queryLong(tx);

            order(tx, "new", "first");
            order(tx, "failed", "second");
            assertThat(begin(joining(tx), "held")).isInstanceOf(Outcome.InProgress.class);

            assertThat(Sql.of("SELECT LAST_INSERT_ID()").queryLong(tx)).isEqualTo(77);
            assertThat(Sql.of("SELECT @@innodb_lock_wait_timeout").queryLong(tx))
                    .isOne();
            assertThat(Sql.of("SELECT RELEASE_ALL_LOCKS()").queryLong(tx)).isZero();
        }
    }

    /** The third waits for the second in InnoDB, so the first has to queue behind it, where InnoDB sees no cycle. */
    @Test
    void deadlockThroughAThirdDuplicateEndsLongBeforeTheLockTimeout() throws Exception {
        try (Connection first = transaction();
                Connection second = transaction();
                Connection third = transaction()) {
            order(first, "k1", "first");
            order(second, "k2", "second");
            Future<Outcome> thirdWaits = Threads.start(() -> begin(onAnotherNode(third), "k2"));
            Future<Outcome> secondWaits = Threads.start(() -> begin(onAnotherNode(second), "k1"));
            awaitWaitingOrDone(List.of(secondWaits, thirdWaits));

            assertThat(begin(joining(first), "k2")).isInstanceOf(Outcome.InProgress.class);

            first.commit();
            assertThat(secondWaits.get()).isInstanceOf(Outcome.Replay.class);
            second.commit();
            assertThat(thirdWaits.get()).isInstanceOf(Outcome.Replay.class);
        }
        assertThat(orders()).containsExactlyInAnyOrder("first", "second");
    }

    @Test
    void queueForOneKeyHoldsUpNoOtherKeyAndRefusesNoOtherTablesKey() throws Exception {
        JdbcIdempotencyStore tenant =
                JdbcIdempotencyStore.builder(pool).table("tenants_records").build();
        tenant.migrate();
        try (Connection first = transaction();
                Connection second = transaction();
                Connection third = transaction(pool, TRANSACTION_REPEATABLE_READ);
                Connection other = transaction()) {
            order(first, "held", "first");
            Future<Outcome> secondWaits = Threads.start(() -> begin(onAnotherNode(second), "held"));
            awaitWaitingOrDone(List.of(secondWaits));
            Future<Outcome> ofTenant = Threads.start(() -> begin(guard.using(tenant.joining(other)), "held"));
            assertThat(begin(onAnotherNode(third), "held")).isInstanceOf(Outcome.InProgress.class);
            assertThat(Sql.of("SELECT @@innodb_lock_wait_timeout").queryLong(third))
                    .isEqualTo(50);
            Outcome tenantsOutcome = ofTenant.get();

            Sql.of("SET innodb_lock_wait_timeout = 1").update(other);
            // Enough for some to lie on each side of the held one.
            List<Outcome> others = IntStream.range(0, 10)
                    .mapToObj(n -> begin(joining(other), "k" + n))
                    .toList();
            first.commit();

            assertThat(secondWaits.get()).isInstanceOf(Outcome.Replay.class);
            assertAll(
                    () -> assertThat(others).hasOnlyElementsOfType(Outcome.Started.class),
                    () -> assertThat(tenantsOutcome).isInstanceOf(Outcome.Started.class));
        }
    }

    private IdempotencyGuard onAnotherNode(Connection tx) {
        return guard.using(JdbcIdempotencyStore.create(pool).joining(tx));
    }

    @Test
    void deadlockVictimIsToldThatARetryIsSafe() throws Exception {
        CyclicBarrier bothHoldAKey = new CyclicBarrier(2);

        List<String> endings = Threads.race(2, thread -> {
            try (Connection tx = transaction()) {
                order(tx, "k" + thread, "by " + thread);
                bothHoldAKey.await();
                order(tx, "k" + (1 - thread), "by " + thread);
                tx.commit();
                return "committed";
            } catch (StoreUnavailableException e) {
                return e.getMessage();
            }
        });

        assertThat(endings)
                .filteredOn(ending -> !ending.equals("committed"))
                .singleElement()
                .asString()
                .contains("A retry of the whole transaction is safe");
        assertThat(orders()).hasSize(2).containsOnly(orders().get(0));
    }
}
