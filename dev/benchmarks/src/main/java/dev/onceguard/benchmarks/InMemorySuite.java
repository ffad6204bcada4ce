package dev.onceguard.benchmarks;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Runs {@link InMemoryBenchmark}, weighs a record, and prints a table of its own. */
final class InMemorySuite {

    private static final int RECORDS = 500_000;

    private InMemorySuite() {}

    static void run() throws Exception {
        Map<String, Double> nanos = new HashMap<>();
        for (RunResult result : new Runner(new OptionsBuilder()
                        .include(InMemoryBenchmark.class.getName())
                        .verbosity(VerboseMode.SILENT)
                        .shouldFailOnError(true)
                        .build())
                .run()) {
            nanos.put(
                    result.getPrimaryResult().getLabel(),
                    result.getPrimaryResult().getScore());
        }
        double hash = requireNonNull(nanos.get("sha256"));
        double replay = requireNonNull(nanos.get("replay"));
        double firstRun = requireNonNull(nanos.get("firstRun"));
        System.out.printf(
                Locale.ROOT,
                """

                | In memory | Measured | Target |
                |---|--:|--:|
                | SHA-256 of the payload | %.0f ns | |
                | A replay | %.0f ns, **%.1f×** the hash | at most 4× |
                | A first run | %.0f ns, **%.1f×** the hash | at most 8× |
                | A record, beyond its result | **%d bytes** | at most 400 |
                """,
                hash,
                replay,
                replay / hash,
                firstRun,
                firstRun / hash,
                bytesPerRecord() - Workload.RESULT.length);
    }

    /** Each record has a scope object of its own, as it does when a server makes one for each request. */
    private static long bytesPerRecord() {
        IdempotencyGuard guard = IdempotencyGuard.of(
                CaffeineIdempotencyStore.builder().maximumBytes(Long.MAX_VALUE).build());
        long before = heapInUse();
        for (int number = 0; number < RECORDS; number++) {
            guard.run(
                    IdempotencyScope.of("client:42", "place-order"),
                    IdempotencyKey.of(Workload.key(number)),
                    PayloadFingerprint.of(Workload.PAYLOAD),
                    ResultCodec.bytes(),
                    reservation -> Workload.RESULT);
        }
        try {
            return (heapInUse() - before) / RECORDS;
        } finally {
            Reference.reachabilityFence(guard);
        }
    }

    private static long heapInUse() {
        System.gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    }
}
