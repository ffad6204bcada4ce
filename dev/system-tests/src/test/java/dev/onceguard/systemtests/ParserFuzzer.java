package dev.onceguard.systemtests;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceguard.IdempotencyException;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.InvalidKeyException;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.cache.KeyLock;
import dev.onceguard.cache.LockedCacheStore;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.zip.CRC32C;

/** Jazzer's target. The first byte picks a parser, and anything that escapes is a finding. */
public final class ParserFuzzer {

    private static final IdempotencyScope SCOPE = IdempotencyScope.of("fuzz");
    private static final IdempotencyKey KEY = IdempotencyKey.of("k1");
    private static final PayloadFingerprint PAYLOAD = PayloadFingerprint.none();
    private static final Logger LOG = Logger.getLogger("dev.onceguard");

    private final Map<String, byte[]> entries = new HashMap<>();
    private final IdempotencyStore store = LockedCacheStore.create(new MapPool(entries), KeyLock.inProcess());
    private final IdempotencyGuard guard =
            IdempotencyGuard.builder(store).maxRunTime(Duration.ZERO).build();
    private boolean ran;

    private ParserFuzzer() {}

    public static void fuzzerTestOneInput(byte[] input) {
        LOG.setLevel(Level.OFF);
        if (input.length > 0) {
            byte[] bytes = Arrays.copyOfRange(input, 1, input.length);
            switch (input[0] & 7) {
                case 0 -> header(new String(bytes, UTF_8));
                case 1 -> header(new String(bytes, ISO_8859_1));
                case 2, 3 -> new ParserFuzzer().result(bytes);
                case 4 -> new ParserFuzzer().steps(bytes);
                default -> new ParserFuzzer().cacheRecord(bytes, (input[0] & 7) > 5);
            }
        }
    }

    private static void header(String header) {
        String key;
        try {
            key = IdempotencyKey.fromHeader(header).value();
        } catch (InvalidKeyException e) {
            return;
        }
        check(!key.matches("[ -~]*")
                || IdempotencyKey.fromHeader('"' + key.replace("\\", "\\\\").replace("\"", "\\\"") + '"')
                        .value()
                        .equals(key));
    }

    private void result(byte[] bytes) {
        store.complete(owner(), bytes);
        retry();
        check(!ran);
    }

    /** A failed record may run again, but not if its steps cannot be read. */
    private void steps(byte[] bytes) {
        Ownership owner = owner();
        store.renew(owner, bytes);
        store.fail(owner);
        retry();
        check(!ran || areSteps(bytes));
    }

    private static boolean areSteps(byte[] bytes) {
        long at = 1;
        int fields = 0;
        for (; at + Integer.BYTES <= bytes.length; fields++) {
            at += Integer.BYTES + Integer.toUnsignedLong(ByteBuffer.wrap(bytes).getInt((int) at));
        }
        // Under the tag 4, a commit mark that was taken back may leave no entry.
        return at == bytes.length && fields % 2 == 0 && (bytes[0] == 4 || (bytes[0] == 3 && fields > 0));
    }

    /** With its checksum put right, the damage reaches the fields, and may spell any record, even an expired one. */
    private void cacheRecord(byte[] bytes, boolean mendChecksum) {
        RecordId id = owner().id();
        int end = bytes.length - Integer.BYTES;
        CRC32C crc = new CRC32C();
        crc.update(id.bytes());
        crc.update(bytes, 0, Math.max(end, 0));
        if (mendChecksum && end >= 0) {
            ByteBuffer.wrap(bytes).putInt(end, (int) crc.getValue());
        }
        entries.replaceAll((key, sound) -> bytes);
        retry();
        check(!ran || (end >= 0 && ByteBuffer.wrap(bytes).getInt(end) == (int) crc.getValue()));
    }

    private Ownership owner() {
        guard.begin(SCOPE, KEY, PAYLOAD);
        RecordId id = RecordId.of(
                HexFormat.of().parseHex(guard.find(SCOPE, KEY).orElseThrow().id()));
        return Ownership.of(id, store.find(id).orElseThrow().token(), Duration.ofHours(1), Duration.ofHours(1));
    }

    private void retry() {
        try {
            guard.run(SCOPE, KEY, PAYLOAD, reservation -> {
                ran = true;
                return reservation.step("a", ResultCodec.response(), key -> null);
            });
        } catch (IdempotencyException typed) {
            check(typed.httpStatus() >= 400);
        }
    }

    private static void check(boolean promise) {
        if (!promise) {
            throw new AssertionError();
        }
    }
}
