package dev.onceguard.systemtests.faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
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
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.store.IdempotencyStore;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.sql.DataSource;

/**
 * A child JVM whose threads keep calling a moving window of keys, as all other workers do. It prints a line for each event,
 * which {@link History} reads. Times are {@code nanoTime}, which all processes of a Linux machine share.
 */
final class Worker {

    static final IdempotencyScope SCOPE = IdempotencyScope.of("faults");
    static final Duration LEASE = Duration.ofSeconds(1);

    private static final int THREADS = 16;
    private static final int KEYS_PER_SECOND = 200;
    private static final int WINDOW = 3 * KEYS_PER_SECOND;

    /** The operation's own failure. */
    private static final class Declined extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }

    private final String name;
    private final long origin;
    private final boolean fenced;
    private final DataSource pool;
    private final JdbcIdempotencyStore store;
    private final IdempotencyGuard guard;
    private final IdempotencyGuard neverRenewing;
    private final AtomicLong answers = new AtomicLong();

    private Worker(String name, long origin, String url, boolean fenced) {
        this.name = name;
        this.origin = origin;
        this.fenced = fenced;
        this.pool = pool(url, 8);
        this.store = JdbcIdempotencyStore.create(pool(url, 6));
        this.guard = IdempotencyGuard.builder(weakened(store)).lease(LEASE).build();
        this.neverRenewing = guard.toBuilder().maxRunTime(Duration.ZERO).build();
    }

    /** Takes a name, a seed, the time at which key 0 was due, a JDBC URL, and whether the store checks tokens. */
    public static void main(String[] args) throws Exception {
        Logger.getLogger("").setLevel(Level.OFF);
        Worker worker = new Worker(args[0], Long.parseLong(args[2]), args[3], Boolean.parseBoolean(args[4]));
        Random seeds = new Random(Long.parseLong(args[1]));
        for (int i = 0; i < THREADS; i++) {
            Random random = new Random(seeds.nextLong());
            new Thread(() -> worker.keepCalling(random)).start();
        }
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            print("clock", line, System.currentTimeMillis());
        }
    }

    static PayloadFingerprint payloadOf(int key) {
        return PayloadFingerprint.of("payload " + key);
    }

    private void keepCalling(Random random) {
        while (true) {
            int newest = (int) ((System.nanoTime() - origin) * KEYS_PER_SECOND / 1_000_000_000);
            // One call in ten goes back to any key, to see whether its answer has lasted.
            int key = Math.max(0, newest - random.nextInt(random.nextInt(10) == 0 ? newest + 1 : WINDOW));
            try {
                Run<String> run = call(key, random);
                print("answer", key, run.value(), run.recorded(), System.nanoTime());
            } catch (StoreUnavailableException | SQLException e) {
                print("refused", key, e instanceof SQLException ? "OwnSqlFailed" : "StoreUnavailableException");
                LockSupport.parkNanos(20_000_000);
            } catch (OperationInProgressException | ReservationLostException | Declined e) {
                print("refused", key, e.getClass().getSimpleName());
            } catch (Throwable e) {
                print("error", key, e);
            }
        }
    }

    private Run<String> call(int key, Random random) throws SQLException {
        long calledAt = System.nanoTime();
        if (Mode.of(key) == Mode.JOINED) {
            return inTransaction(tx -> run(
                    guard.using(joining(tx)),
                    key,
                    reservation -> insert(tx, key, work(key, reservation, calledAt, 0, random))));
        }
        // Some operations outlast a lease: one kind is renewed, and the other stalls and is taken over.
        int luck = random.nextInt(100);
        long millis = luck < 3 ? LEASE.toMillis() * 3 / 2 : random.nextInt(5);
        return run(luck < 2 ? neverRenewing : guard, key, reservation -> {
            String answer = work(key, reservation, calledAt, millis, random);
            return Mode.of(key) == Mode.LEASE
                    ? answer
                    : inTransaction(
                            tx -> reservation.completeIn(joining(tx), ResultCodec.string(), insert(tx, key, answer)));
        });
    }

    private static Run<String> run(IdempotencyGuard guard, int key, Operation<String, SQLException> operation)
            throws SQLException {
        return guard.run(SCOPE, IdempotencyKey.of("k" + key), payloadOf(key), ResultCodec.string(), operation);
    }

    private String work(int key, Reservation reservation, long calledAt, long millis, Random random) {
        String answer = name + "/" + answers.incrementAndGet();
        long start = System.nanoTime();
        print("start", key, answer, reservation.attempt(), calledAt, start);
        for (long end = start + millis * 1_000_000; System.nanoTime() < end; ) {
            LockSupport.parkNanos(end - System.nanoTime());
        }
        print("end", key, answer, System.nanoTime());
        if (random.nextInt(20) == 0) {
            throw new Declined();
        }
        return answer;
    }

    private interface Transaction<T> {
        T run(Connection connection) throws SQLException;
    }

    /** The pool rolls back what is not committed. */
    private <T> T inTransaction(Transaction<T> work) throws SQLException {
        try (Connection connection = pool.getConnection()) {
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
        return weakened(store.joining(connection));
    }

    private IdempotencyStore weakened(IdempotencyStore sound) {
        return fenced ? sound : new UnfencedStore(sound);
    }

    private static DataSource pool(String url, int size) {
        HikariConfig config = new HikariConfig();
        config.setJdbcUrl(url);
        config.setMaximumPoolSize(size);
        config.setConnectionTimeout(1000);
        config.setInitializationFailTimeout(-1);
        return new HikariDataSource(config);
    }

    /** One write for each line, so that a kill cuts none short. */
    private static void print(Object... words) {
        System.out.print(Stream.of(words).map(String::valueOf).collect(Collectors.joining(" ", "", "\n")));
    }
}
