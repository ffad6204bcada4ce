package dev.onceguard.benchmarks;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.testkit.CrashCheck;
import dev.onceguard.testkit.Node;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.UUID;
import javax.sql.DataSource;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;

/** Times the check of a handler with one outside call and one transaction on H2, and counts the different reports of its repeats. */
public final class CrashCheckBenchmark {

    private enum Mode {
        COMPLETE_IN,
        JOINED,
        LEASE
    }

    private interface Provider {
        boolean charge(String key);
    }

    private static final int REPEATS = 100;

    private final DataSource pool;
    private final JdbcIdempotencyStore store;
    private final Set<String> charges = new HashSet<>();

    private CrashCheckBenchmark(DataSource pool) {
        this.pool = pool;
        this.store = JdbcIdempotencyStore.create(pool);
        store.migrate();
    }

    /** Takes no arguments. The first check of all is that of a cold JVM. */
    public static void main(String[] args) {
        try (TestDatabase database = Database.H2.create()) {
            database.execute("CREATE TABLE orders (id VARCHAR(40))");
            CrashCheckBenchmark benchmark = new CrashCheckBenchmark(database.pool());
            for (Mode mode : Mode.values()) {
                measure(mode, benchmark.check(mode).build(), REPEATS);
            }
            measure(Mode.COMPLETE_IN, benchmark.check(Mode.COMPLETE_IN).pairs().build(), 1);
        }
    }

    private static void measure(Mode mode, CrashCheck check, int repeats) {
        Set<String> reports = new HashSet<>();
        double[] seconds = new double[repeats];
        for (int i = 0; i < repeats; i++) {
            long began = System.nanoTime();
            reports.add(check.run().toString());
            seconds[i] = (System.nanoTime() - began) / 1e9;
        }
        double first = seconds[0];
        Arrays.sort(seconds);
        System.out.printf(
                Locale.ROOT,
                "%-11s first %.2f s, median %.2f s, slowest %.2f s; %d runs gave %d report(s): %s%n",
                mode,
                first,
                seconds[repeats / 2],
                seconds[repeats - 1],
                repeats,
                reports.size(),
                reports.iterator().next().lines().findFirst().orElseThrow());
    }

    private CrashCheck.Builder check(Mode mode) {
        Jdbi jdbi = Jdbi.create(pool);
        return CrashCheck.builder()
                .setUp(() -> {
                    charges.clear();
                    jdbi.useHandle(handle -> handle.execute("DELETE FROM orders"));
                })
                .call(node -> place(mode, node))
                .observe(() -> List.of(
                        charges.size(),
                        jdbi.withHandle(handle -> handle.select("SELECT COUNT(*) FROM orders")
                                .mapTo(Long.class)
                                .one())));
    }

    private String place(Mode mode, Node node) {
        IdempotencyGuard guard = node.guard(IdempotencyGuard.of(store));
        Provider provider = node.service(Provider.class, charges::add);
        try (Handle handle = Jdbi.create(node.dataSource(pool)).open()) {
            return mode == Mode.JOINED
                    ? handle.inTransaction(
                            unused -> run(guard.using(store.joining(handle.getConnection())), provider, mode, handle))
                    : run(guard, provider, mode, handle);
        }
    }

    private String run(IdempotencyGuard guard, Provider provider, Mode mode, Handle handle) {
        return guard.run(
                        IdempotencyScope.of("alice"),
                        IdempotencyKey.of("key-1"),
                        PayloadFingerprint.none(),
                        ResultCodec.string(),
                        reservation -> {
                            provider.charge(reservation.downstreamKey("charge"));
                            return handle.inTransaction(unused -> save(reservation, mode, handle));
                        })
                .value();
    }

    private String save(Reservation reservation, Mode mode, Handle handle) {
        String id = UUID.randomUUID().toString();
        handle.execute("INSERT INTO orders VALUES (?)", id);
        return mode == Mode.COMPLETE_IN
                ? reservation.completeIn(store.joining(handle.getConnection()), ResultCodec.string(), id)
                : id;
    }
}
