package dev.onceguard.systemtests.faults;

import static dev.onceguard.systemtests.faults.Worker.LEASE;
import static dev.onceguard.systemtests.faults.Worker.print;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Operation;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ReservationLostException;
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.store.IdempotencyStore;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;

/** A worker's guarded calls, each in the mode of its key. */
final class Caller {

    static final IdempotencyScope SCOPE = IdempotencyScope.of("faults");

    /** The operation's own failure. */
    private static final class Declined extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }

    /** What an operation does with its answer before it returns it. */
    private interface Finish {
        String with(Reservation reservation, String answer) throws SQLException;
    }

    private interface Transaction<T> {
        T run(Connection connection) throws SQLException;
    }

    private final String name;
    private final Client client;
    private final boolean sound;
    private final IdempotencyGuard guard;
    private final IdempotencyGuard neverRenewing;
    private final AtomicLong answers = new AtomicLong();

    Caller(String name, Client client, boolean sound) {
        this.name = name;
        this.client = client;
        this.sound = sound;
        this.guard =
                IdempotencyGuard.builder(weakened(client.store())).lease(LEASE).build();
        this.neverRenewing = guard.toBuilder().maxRunTime(Duration.ZERO).build();
    }

    static PayloadFingerprint payloadOf(int key) {
        return PayloadFingerprint.of("payload " + key);
    }

    IdempotencyGuard guard() {
        return guard;
    }

    /** Returns whether the call got an answer. */
    boolean call(int key, Random random) {
        try {
            Run<String> run = Mode.of(key) == Mode.JOINED ? joined(key, random) : leased(key, random);
            print("answer", key, run.value(), run.recorded(), System.nanoTime());
            return true;
        } catch (SQLException e) {
            print("refused", key, "OwnSqlFailed");
        } catch (StoreUnavailableException e) {
            print("refused", key, "StoreUnavailableException");
        } catch (OperationInProgressException | ReservationLostException | Declined e) {
            print("refused", key, e.getClass().getSimpleName());
        } catch (Throwable e) {
            print("error", key, e);
        }
        return false;
    }

    private Run<String> joined(int key, Random random) throws SQLException {
        return inTransaction(tx -> run(
                guard.using(joining(tx)),
                key,
                operation(key, false, 0, random, (reservation, answer) -> insert(tx, key, answer))));
    }

    /** Some operations outlast a lease: most of those are renewed, and the rest stall and are taken over. */
    private Run<String> leased(int key, Random random) throws SQLException {
        int luck = random.nextInt(100);
        boolean renewed = luck >= 2;
        long nanos = random.nextLong(luck < 16 ? 2 * LEASE.toNanos() : 5_000_000);
        Finish finish = (reservation, answer) -> Mode.of(key) == Mode.LEASE
                ? answer
                : inTransaction(
                        tx -> reservation.completeIn(joining(tx), ResultCodec.string(), insert(tx, key, answer)));
        return run(renewed ? guard : neverRenewing, key, operation(key, renewed, nanos, random, finish));
    }

    private static Run<String> run(IdempotencyGuard guard, int key, Operation<String, SQLException> operation)
            throws SQLException {
        return guard.run(SCOPE, IdempotencyKey.of("k" + key), payloadOf(key), ResultCodec.string(), operation);
    }

    private Operation<String, SQLException> operation(
            int key, boolean renewed, long nanos, Random random, Finish finish) {
        long calledAt = System.nanoTime();
        return reservation -> {
            String answer = name + "/" + answers.incrementAndGet();
            long start = System.nanoTime();
            print("start", key, answer, reservation.attempt(), renewed, calledAt, start);
            boolean returned = false;
            try {
                Worker.sleepUntil(start + nanos);
                if (random.nextInt(20) == 0) {
                    throw new Declined();
                }
                String value = finish.with(reservation, answer);
                returned = true;
                return value;
            } finally {
                print("end", key, answer, returned, System.nanoTime());
            }
        };
    }

    /** The pool rolls back what is not committed. */
    private <T> T inTransaction(Transaction<T> work) throws SQLException {
        try (Connection connection = ((DatabaseClient) client).borrow()) {
            // The store sets no deadline in the application's transaction.
            connection.setNetworkTimeout(Runnable::run, 5_000);
            connection.setAutoCommit(false);
            T result = work.run(connection);
            connection.commit();
            return result;
        }
    }

    private static String insert(Connection connection, int key, String answer) throws SQLException {
        try (PreparedStatement insert = connection.prepareStatement("INSERT INTO effects VALUES (?, ?)")) {
            insert.setInt(1, key);
            insert.setString(2, answer);
            insert.executeUpdate();
        }
        return answer;
    }

    private IdempotencyStore joining(Connection connection) {
        return weakened(((DatabaseClient) client).store().joining(connection));
    }

    private IdempotencyStore weakened(IdempotencyStore store) {
        return sound ? store : new BrokenStore(store);
    }
}
