package dev.onceguard.benchmarks;

import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;

/** Threads that each call a variant again as soon as it returns. */
final class Load {

    private static final AtomicLong NUMBERS = new AtomicLong(1L << 40);

    private Load() {}

    /** Returns the keys per second, and adds the nanoseconds of each call to {@code latencies}. */
    static double run(Variant variant, int threads, Duration span, LongStream.Builder latencies) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(threads + 1);
        try {
            Future<?> beside = pool.submit(variant.beside());
            AtomicLong start = new AtomicLong();
            CyclicBarrier ready = new CyclicBarrier(threads, () -> start.set(System.nanoTime()));
            Callable<long[]> caller = () -> {
                ready.await();
                return callUntil(start.get() + span.toNanos(), variant.work());
            };
            List<Future<long[]>> callers = pool.invokeAll(Collections.nCopies(threads, caller));
            long elapsed = System.nanoTime() - start.get();
            if (beside.isDone()) {
                beside.get();
            }
            long calls = 0;
            for (Future<long[]> each : callers) {
                calls += each.get().length;
                LongStream.of(each.get()).forEach(latencies);
            }
            return calls * variant.keysPerCall() * 1e9 / elapsed;
        } finally {
            pool.shutdownNow();
            pool.awaitTermination(1, TimeUnit.MINUTES);
        }
    }

    private static long[] callUntil(long end, Variant.Work work) throws Exception {
        LongStream.Builder latencies = LongStream.builder();
        for (long before = System.nanoTime(); before - end < 0; ) {
            work.run(NUMBERS.incrementAndGet());
            long after = System.nanoTime();
            latencies.add(after - before);
            before = after;
        }
        return latencies.build().toArray();
    }
}
