package dev.onceguard.benchmarks;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.message.Disposition;
import dev.onceguard.message.MessageDeduplicator;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.DoubleStream;
import java.util.stream.LongStream;

/** Bursts and huge batches on MySQL, with the default URL, pool and lease. It needs virtual threads, so JDK 21 or later. */
public final class OverloadBenchmark {

    private static final int BURST = 20_000;
    private static final int GENTLE = 256;
    private static final int ROUNDS = 3;

    private interface Work {
        void run() throws Exception;
    }

    private final IdempotencyGuard guard;
    private final IdempotencyGuard otherNode;
    private final AtomicLong numbers = new AtomicLong();

    private OverloadBenchmark(TestDatabase database) {
        JdbcIdempotencyStore store = JdbcIdempotencyStore.create(database.pool());
        store.migrate();
        guard = IdempotencyGuard.of(store);
        otherNode = IdempotencyGuard.of(JdbcIdempotencyStore.create(database.pool()));
    }

    /** Takes no arguments. A call that is refused, or a key that is taken over, ends it with an exception. */
    public static void main(String[] args) throws Exception {
        try (TestDatabase database = Database.MYSQL_9.create()) {
            new OverloadBenchmark(database).run();
        }
    }

    private void run() throws Exception {
        System.out.println("| Work | Time | Against | Its time | Ratio |");
        System.out.println("|---|--:|---|--:|--:|");
        List<Reservation> longRuns = LongStream.range(0, 20)
                .mapToObj(number -> ((Outcome.Started) beginLongRun(guard, number)).reservation())
                .toList();
        burst(GENTLE);
        compare("20,000 virtual threads at once", () -> burst(BURST), "256 at a time", () -> burst(GENTLE));
        // For longer than a lease.
        for (long end = System.nanoTime() + Duration.ofSeconds(40).toNanos(); System.nanoTime() - end < 0; ) {
            burst(BURST);
            for (int number = 0; number < longRuns.size(); number++) {
                Workload.check(beginLongRun(otherNode, number) instanceof Outcome.InProgress);
            }
        }
        guard.failAll(longRuns);
        compare(
                "One batch of 100,000 messages",
                () -> batch(100_000, false, 0),
                "10,000",
                () -> batch(10_000, false, 0));
        compare(
                "50,000 in lanes, 3 of them poison",
                () -> batch(50_000, true, 3),
                "unordered",
                () -> batch(50_000, false, 3),
                1);
    }

    private static Outcome beginLongRun(IdempotencyGuard node, long number) {
        return node.begin(Workload.SCOPE, IdempotencyKey.of("long-" + number), PayloadFingerprint.none());
    }

    private void burst(int atATime) throws Exception {
        Semaphore door = new Semaphore(atATime);
        var threads = (ExecutorService)
                Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        Callable<Boolean> call = () -> {
            door.acquire();
            try {
                return Workload.isFirstRun(Workload.run(guard, numbers.incrementAndGet()));
            } finally {
                door.release();
            }
        };
        for (Future<Boolean> outcome : threads.invokeAll(Collections.nCopies(BURST, call))) {
            Workload.check(outcome.get());
        }
        threads.shutdown();
    }

    private void batch(int size, boolean ordered, int poisoned) {
        long first = numbers.getAndAdd(size) + 1;
        List<Long> messages = LongStream.range(first, first + size).boxed().toList();
        Set<Long> poison = Set.copyOf(messages.subList(size / 3, size / 3 + poisoned));
        var consumer = MessageDeduplicator.<Long>builder(guard, "billing").id(Workload::key);
        List<Disposition> dispositions = (ordered ? consumer.orderedBy(number -> number % 1000) : consumer)
                .build()
                .handleAll(
                        messages, fresh -> Workload.check(fresh.stream().noneMatch(poison::contains)), (m, e) -> true);
        Workload.check(Collections.frequency(dispositions, Disposition.HANDLED) == size - poisoned);
    }

    private static void compare(String name, Work work, String rivalName, Work rival) throws Exception {
        compare(name, work, rivalName, rival, ROUNDS);
    }

    private static void compare(String name, Work work, String rivalName, Work rival, int rounds) throws Exception {
        double[] ours = new double[rounds];
        double[] theirs = new double[rounds];
        for (int round = 0; round < rounds; round++) {
            theirs[round] = seconds(rival);
            ours[round] = seconds(work);
        }
        System.out.printf(
                Locale.ROOT,
                "| %s | %.1f s | %s | %.1f s | **%.2f×** |%n",
                name,
                median(ours),
                rivalName,
                median(theirs),
                median(ours) / median(theirs));
    }

    private static double median(double[] times) {
        return DoubleStream.of(times).sorted().toArray()[times.length / 2];
    }

    private static double seconds(Work work) throws Exception {
        long start = System.nanoTime();
        work.run();
        return (System.nanoTime() - start) / 1e9;
    }
}
