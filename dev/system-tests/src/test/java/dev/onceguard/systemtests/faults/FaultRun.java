package dev.onceguard.systemtests.faults;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.testservers.ChildJvm;
import dev.onceguard.testservers.CrashableServer;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.SkewedClock;
import dev.onceguard.testservers.TcpProxy;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.sql.DataSource;

/** Three workers on one database, and the faults that can be done to them. */
final class FaultRun implements AutoCloseable {

    enum Fault {
        KILL_A_WORKER,
        PAUSE_A_WORKER,
        SKEW_A_CLOCK,
        CUT_BEFORE_A_COMMIT,
        CUT_AFTER_A_COMMIT,
        CRASH_THE_DATABASE
    }

    private static final int WORKERS = 3;

    /** An explicit commit, and the statements of a claim and a completion, which commit by themselves in lease mode. */
    private static final List<String> COMMITS = List.of("COMMIT", "lease_ends_at, expires_at) ", "SET state = 1");

    final History history = new History();

    private final CrashableServer server;
    private final TcpProxy proxy;
    private final Random random;
    private final boolean fenced;
    private final long origin;
    private final ChildJvm[] workers = new ChildJvm[WORKERS];
    private final SkewedClock[] clocks = new SkewedClock[WORKERS];
    private final int[] linesRead = new int[WORKERS];
    private int started;
    private int clockQuestions;

    FaultRun(Database kind, long seed, boolean fenced, Path folder) throws IOException {
        this.server = CrashableServer.start(kind);
        this.proxy = TcpProxy.to(server.database().address());
        this.random = new Random(seed);
        this.fenced = fenced;
        server.database().execute("CREATE TABLE effects (k INT NOT NULL, answer VARCHAR(40) NOT NULL)");
        try (HikariDataSource pool = server.database().pool()) {
            JdbcIdempotencyStore.create(pool).migrate();
        }
        this.origin = System.nanoTime();
        for (int i = 0; i < WORKERS; i++) {
            clocks[i] = new SkewedClock(folder.resolve("clock" + i));
            workers[i] = startWorker(i);
        }
    }

    /** Every kind in turn, in an order that the seed decides. */
    List<Fault> schedule(int count) {
        List<Fault> faults = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            faults.add(Fault.values()[i % Fault.values().length]);
        }
        Collections.shuffle(faults, random);
        return faults;
    }

    /** Returns once the fault has taken effect. */
    void inject(Fault fault) throws Exception {
        int worker = random.nextInt(WORKERS);
        switch (fault) {
            case KILL_A_WORKER -> {
                stop(worker);
                workers[worker] = startWorker(worker);
            }
            case PAUSE_A_WORKER -> {
                workers[worker].pause();
                Thread.sleep(Worker.LEASE.toMillis() + 200 + random.nextInt(800));
                workers[worker].resume();
            }
            case SKEW_A_CLOCK -> skew(worker, Duration.ofMinutes(random.nextInt(-3000, 3000)));
            case CUT_BEFORE_A_COMMIT -> cut(proxy::dropRequest);
            case CUT_AFTER_A_COMMIT -> cut(proxy::dropReplyTo);
            case CRASH_THE_DATABASE -> server.crashAndRestart();
        }
    }

    /** Lets the workers make this many more calls, and waits until each has recovered far enough to be given an answer. */
    void awaitCalls(long count) throws InterruptedException {
        IntStream.range(0, WORKERS).forEach(this::readOutput);
        long goal = history.calls() + count;
        Set<Integer> answered = new HashSet<>();
        await(
                () -> {
                    IntStream.range(0, WORKERS)
                            .filter(worker -> readOutput(worker).stream().anyMatch(line -> line.startsWith("answer")))
                            .forEach(answered::add);
                    return answered.size() == WORKERS && history.calls() >= goal;
                },
                "the workers to go on");
    }

    /** Stops the workers, and holds their history against what the database has. */
    List<String> violations() throws Exception {
        IntStream.range(0, WORKERS).forEach(this::stop);
        // Ends the transactions of the dead, so that no commit is still on its way.
        proxy.cut();
        server.crashAndRestart();
        DataSource pool = server.database().pool();
        Map<Integer, List<String>> rows = new HashMap<>();
        try (Connection connection = pool.getConnection()) {
            Sql.of("SELECT k, answer FROM effects")
                    .query(
                            connection,
                            row -> rows.computeIfAbsent(row.getInt(1), unused -> new ArrayList<>())
                                    .add(row.getString(2)));
        }
        Map<IdempotencyKey, PayloadFingerprint> payloads = new LinkedHashMap<>();
        history.keys().forEach(key -> payloads.put(IdempotencyKey.of("k" + key), Worker.payloadOf(key)));
        Map<Integer, String> stored = new HashMap<>();
        IdempotencyGuard.builder(JdbcIdempotencyStore.create(pool))
                .maxRunTime(Duration.ZERO)
                .build()
                .beginAll(Worker.SCOPE, payloads)
                .forEach((key, outcome) -> {
                    if (outcome instanceof Outcome.Replay replay) {
                        stored.put(Integer.valueOf(key.value().substring(1)), replay.value(ResultCodec.string()));
                    }
                });
        return history.violations(stored, rows);
    }

    private void skew(int worker, Duration skew) throws Exception {
        clocks[worker].set(skew);
        await(
                () -> {
                    String question = "clock " + ++clockQuestions + " ";
                    workers[worker].send(Integer.toString(clockQuestions));
                    long seen =
                            Long.parseLong(workers[worker].awaitLine(question).substring(question.length()));
                    return Math.abs(seen - skew.toMillis() - System.currentTimeMillis()) < 20_000;
                },
                "the worker's clock to jump");
    }

    private void cut(Consumer<String> drop) throws InterruptedException {
        String commit = COMMITS.get(random.nextInt(COMMITS.size()));
        drop.accept(commit);
        await(() -> !proxy.isWaitingToDrop(), "a statement with " + commit);
    }

    private ChildJvm startWorker(int index) throws IOException {
        return ChildJvm.start(
                clocks[index].environment(),
                Worker.class,
                "w" + ++started,
                "" + random.nextLong(),
                "" + origin,
                server.database().urlVia(proxy),
                "" + fenced);
    }

    private void stop(int index) {
        workers[index].kill();
        readOutput(index);
        linesRead[index] = 0;
        workers[index] = null;
    }

    private List<String> readOutput(int index) {
        List<String> lines = workers[index].linesAfter(linesRead[index]);
        linesRead[index] += lines.size();
        history.read(lines);
        return lines;
    }

    private static void await(BooleanSupplier condition, String what) throws InterruptedException {
        for (long start = System.nanoTime(); !condition.getAsBoolean(); Thread.sleep(100)) {
            assertThat(Duration.ofNanos(System.nanoTime() - start))
                    .as("time spent waiting for " + what)
                    .isLessThan(Duration.ofMinutes(2));
        }
    }

    @Override
    public void close() {
        Stream.of(workers).filter(Objects::nonNull).forEach(ChildJvm::close);
        proxy.close();
        server.close();
    }
}
