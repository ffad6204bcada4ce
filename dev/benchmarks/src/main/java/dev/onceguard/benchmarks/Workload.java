package dev.onceguard.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.UUID;
import java.util.stream.LongStream;

/** What every variant is given: a key as long as a UUID, a payload of 256 bytes, and a result of 256 bytes. */
final class Workload {

    static final IdempotencyScope SCOPE = IdempotencyScope.of("client:42", "place-order");
    static final byte[] PAYLOAD = json("request");
    static final byte[] RESULT = json("response");

    /** How many keys the replays go round. */
    static final int KNOWN_KEYS = 2000;

    private Workload() {}

    /** Scattered, as random keys are, so that no index gets them in order. */
    static String key(long number) {
        return new UUID(number * 0x9E3779B97F4A7C15L, number).toString();
    }

    /** No two are equal, or a statement could send one for all. */
    static byte[] result(long number) {
        byte[] result = RESULT.clone();
        byte[] digits = Long.toString(number).getBytes(UTF_8);
        System.arraycopy(digits, 0, result, 20, digits.length);
        return result;
    }

    static Variant firstRuns(IdempotencyGuard guard) {
        return new Variant("Onceguard", number -> check(isFirstRun(run(guard, number))));
    }

    static Variant replays(IdempotencyGuard guard) {
        LongStream.range(0, KNOWN_KEYS).forEach(number -> run(guard, number));
        return new Variant(
                "Onceguard", number -> check(run(guard, number % KNOWN_KEYS).replayed()));
    }

    static boolean isFirstRun(Run<?> run) {
        return !run.replayed() && run.recorded();
    }

    static Run<byte[]> run(IdempotencyGuard guard, long number) {
        return guard.run(
                SCOPE,
                IdempotencyKey.of(key(number)),
                PayloadFingerprint.of(PAYLOAD),
                ResultCodec.bytes(),
                r -> result(number));
    }

    static byte[] sha256(byte[] bytes) throws NoSuchAlgorithmException {
        return MessageDigest.getInstance("SHA-256").digest(bytes);
    }

    static void check(boolean expected) {
        if (!expected) {
            throw new IllegalStateException("A call did not have the outcome that is being measured");
        }
    }

    private static byte[] json(String name) {
        String start = "{\"" + name + "\":\"";
        return (start + "x".repeat(254 - start.length()) + "\"}").getBytes(UTF_8);
    }
}
