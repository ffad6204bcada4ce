package dev.onceguard.systemtests;

import dev.onceguard.IdempotencyException;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import dev.onceguard.store.IdempotencyStore;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Threads that call a guard with one new key after another, and count how often each key's operation runs. */
final class Load implements AutoCloseable {

    private static final int THREADS = 4;
    private static final int WARM_UP_RUNS = 500;
    private static final int MAX_KEYS = 100_000;

    /** Far longer than a failover, so that only a lost write can let a key run again. */
    private static final Duration LEASE = Duration.ofMinutes(10);

    private final IdempotencyScope scope;
    private final IdempotencyGuard guard;
    private final AtomicInteger keys = new AtomicInteger();
    private final Map<Integer, Integer> runs = new ConcurrentHashMap<>();
    private final Map<String, Integer> endings = new ConcurrentSkipListMap<>();
    private final CountDownLatch warm = new CountDownLatch(WARM_UP_RUNS);
    private final List<CompletableFuture<Void>> callers;
    private volatile boolean stopped;

    Load(String name, IdempotencyStore store) {
        scope = IdempotencyScope.of(name);
        guard = IdempotencyGuard.builder(store).lease(LEASE).build();
        callers = Stream.generate(() -> CompletableFuture.runAsync(this::callUntilStopped, Load::startThread))
                .limit(THREADS)
                .toList();
    }

    /** Returns false if too few operations ran in 30 seconds. */
    boolean awaitWarmUp() throws InterruptedException {
        return warm.await(30, TimeUnit.SECONDS);
    }

    /** Stops the threads and tells how their calls ended. Throws if one met anything but a result or a typed error. */
    Map<String, Integer> stop() {
        stopped = true;
        callers.forEach(CompletableFuture::join);
        return endings;
    }

    /** Calls every key once more, and tells how those calls ended. */
    Map<String, Integer> retryEveryKeyOn(IdempotencyStore store) {
        IdempotencyGuard retrying = guard.using(store);
        Map<String, Integer> retries = new ConcurrentSkipListMap<>();
        IntStream.range(0, keys.get()).parallel().forEach(key -> retries.merge(call(retrying, key), 1, Integer::sum));
        return retries;
    }

    int keys() {
        return keys.get();
    }

    long keysThatRanTwice() {
        return runs.values().stream().filter(count -> count > 1).count();
    }

    @Override
    public void close() {
        stop();
    }

    private void callUntilStopped() {
        while (!stopped && keys.get() < MAX_KEYS) {
            endings.merge(call(guard, keys.getAndIncrement()), 1, Integer::sum);
        }
    }

    private String call(IdempotencyGuard through, int key) {
        try {
            Run<String> run = through.run(
                    scope,
                    IdempotencyKey.of("key-" + key),
                    PayloadFingerprint.none(),
                    ResultCodec.string(),
                    reservation -> execute(key));
            if (run.replayed()) {
                return "replayed";
            }
            return run.recorded() ? "ran" : "ran unrecorded";
        } catch (IdempotencyException e) {
            return e.getClass().getSimpleName();
        }
    }

    private String execute(int key) {
        warm.countDown();
        return "run " + runs.merge(key, 1, Integer::sum);
    }

    private static void startThread(Runnable work) {
        new Thread(work, "load").start();
    }
}
