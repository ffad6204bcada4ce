package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.begin;
import static dev.onceguard.jdbc.Fixture.run;
import static java.sql.Connection.TRANSACTION_READ_COMMITTED;
import static java.sql.Connection.TRANSACTION_REPEATABLE_READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.EnumSource.Mode.MATCH_ANY;

import dev.onceguard.OperationInProgressException;
import dev.onceguard.Outcome;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.Threads;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

@ParameterizedClass
@EnumSource(value = Database.class, mode = MATCH_ANY, names = "MYSQL_9|POSTGRES|MARIADB|H2")
class JoinedRaceTest extends OrdersTest {

    private static final int THREADS = 32;
    private static final int KEYS = 20;

    @ParameterizedTest
    @ValueSource(ints = {TRANSACTION_READ_COMMITTED, TRANSACTION_REPEATABLE_READ})
    void loserGetsANormalOutcomeAndKeepsItsTransaction(int isolation) throws Exception {
        try (Connection winner = transaction();
                Connection loser = transaction(pool, isolation)) {
            order(winner, "k1", "winner");
            insert(loser, "before");
            Future<Outcome> outcome = Threads.start(() -> begin(joining(loser), "k1"));
            awaitWaitingOrDone(List.of(outcome));
            winner.commit();

            assertThat(outcome.get()).isInstanceOfAny(Outcome.Replay.class, Outcome.InProgress.class);
            order(loser, "k2", "after");
            loser.commit();
        }
        assertThat(orders()).containsExactlyInAnyOrder("winner", "before", "after");
    }

    @Test
    void lockTimeoutIsInProgressAndKeepsTheTransaction() throws Exception {
        try (Connection winner = transaction();
                Connection loser = transaction()) {
            order(winner, "k1", "winner");
            Sql.of(
                            isInnoDb()
                                    ? "SET innodb_lock_wait_timeout = 1"
                                    : server.name().equals("H2") ? "SET LOCK_TIMEOUT 200" : "SET lock_timeout = 200")
                    .update(loser);
            insert(loser, "before");

            assertThatThrownBy(() -> order(loser, "k1", "loser")).isInstanceOf(OperationInProgressException.class);
            order(loser, "k2", "after");
            loser.commit();
            winner.commit();
        }
        assertThat(orders()).containsExactlyInAnyOrder("winner", "before", "after");
    }

    @Test
    void openClaimHoldsUpNoOtherKey() throws Exception {
        try (Connection open = transaction(pool, TRANSACTION_REPEATABLE_READ);
                Connection other = transaction(pool, TRANSACTION_REPEATABLE_READ)) {
            order(open, "k0", "open");
            for (int key = 1; key < KEYS; key++) {
                order(other, "k" + key, "other");
            }
            other.commit();
        }
        assertThat(orders()).hasSize(KEYS - 1);
    }

    @Test
    void snapshotOlderThanTheWinnerDoesNotRunAgain() throws Exception {
        try (Connection tx = transaction(pool, TRANSACTION_REPEATABLE_READ)) {
            assertThat(Sql.of("SELECT COUNT(*) FROM onceguard_records").queryLong(tx))
                    .isZero();
            run(guard, "k1", "winner");

            // Only InnoDB can read past its snapshot.
            assertThat(begin(joining(tx), "k1"))
                    .isInstanceOf(isInnoDb() ? Outcome.Replay.class : Outcome.InProgress.class);
            insert(tx, "after");
            tx.commit();
            assertThat(order(tx, "k1", "loser").value()).isEqualTo("winner");
        }
        assertThat(orders()).containsExactly("after");
    }

    @ParameterizedTest
    @ValueSource(ints = {TRANSACTION_READ_COMMITTED, TRANSACTION_REPEATABLE_READ})
    void twoWaitersOnAnInsertThatRollsBackDoNotDeadlock(int isolation) throws Exception {
        Callable<Boolean> waiter = () -> {
            // As on two nodes, since one store lets only one of them wait.
            JdbcIdempotencyStore own = JdbcIdempotencyStore.create(pool);
            while (!tryOrder(own, pool, isolation, "k1", true)) {
                Thread.sleep(20);
            }
            return true;
        };
        try (Connection first = transaction()) {
            order(first, "k1", "rolled back");
            List<Future<Boolean>> waiters = List.of(Threads.start(waiter), Threads.start(waiter));
            if (isInnoDb()) {
                awaitWaitingOrDone(waiters);
            }
            first.rollback();
            for (Future<Boolean> each : waiters) {
                each.get();
            }
        }
        assertThat(orders()).containsExactly("k1");
    }

    @ParameterizedTest
    @ValueSource(ints = {TRANSACTION_READ_COMMITTED, TRANSACTION_REPEATABLE_READ})
    void manyThreadsOfWhichSomeRollBackLeaveOneOrderPerKey(int isolation) throws Exception {
        DataSource callers = pool(THREADS);
        AtomicInteger aborted = new AtomicInteger();

        Threads.race(THREADS, thread -> {
            Random random = new Random(thread);
            for (int key = 0; key < KEYS; ) {
                try {
                    if (tryOrder(store, callers, isolation, "k" + key, random.nextInt(10) > 0)) {
                        key++;
                    }
                } catch (StoreUnavailableException e) {
                    assertThat(e).hasMessageContaining("A retry of the whole transaction is safe");
                    aborted.incrementAndGet();
                }
            }
            return thread;
        });

        System.out.printf(
                "%s, isolation %d: %d aborted in %d calls%n", server, isolation, aborted.get(), THREADS * KEYS);
        assertThat(orders()).hasSize(KEYS).doesNotHaveDuplicates();
    }

    /** Returns whether the key's order is known to be committed. */
    private boolean tryOrder(JdbcIdempotencyStore through, DataSource source, int isolation, String key, boolean commit)
            throws SQLException {
        try (Connection tx = transaction(source, isolation)) {
            assertThat(guarded(guard.using(through.joining(tx)), key, reservation -> insert(tx, key))
                            .value())
                    .isEqualTo(key);
            if (commit) {
                tx.commit();
            } else {
                tx.rollback();
            }
            return commit;
        } catch (OperationInProgressException e) {
            return false;
        }
    }
}
