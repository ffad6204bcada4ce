package dev.onceguard.benchmarks;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import java.security.NoSuchAlgorithmException;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** The guard on the in-memory store, under JMH. Each call makes its key from text, and hashes its payload. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Fork(
        value = 2,
        jvmArgs = {"-Xms512m", "-Xmx512m", "-XX:+AlwaysPreTouch"})
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 4, time = 1)
public class InMemoryBenchmark {

    private static final String[] KEYS =
            LongStream.range(0, 10_000).mapToObj(Workload::key).toArray(String[]::new);

    private final IdempotencyGuard settings = IdempotencyGuard.of(CaffeineIdempotencyStore.create());
    private IdempotencyGuard guard = settings;
    private int next;

    /** The yardstick. */
    @Benchmark
    public byte[] sha256() throws NoSuchAlgorithmException {
        return Workload.sha256(Workload.PAYLOAD);
    }

    /** Goes round 10,000 keys, the first round of which is part of the warm-up. */
    @Benchmark
    public Run<byte[]> replay() {
        next = (next + 1) % KEYS.length;
        return run();
    }

    /** Fills one store after another with 10,000 keys. */
    @Benchmark
    public Run<byte[]> firstRun() {
        if (++next == KEYS.length) {
            next = 0;
            guard = settings.using(CaffeineIdempotencyStore.create());
        }
        return run();
    }

    private Run<byte[]> run() {
        return guard.run(
                Workload.SCOPE,
                IdempotencyKey.of(KEYS[next]),
                PayloadFingerprint.of(Workload.PAYLOAD),
                ResultCodec.bytes(),
                reservation -> Workload.RESULT);
    }
}
