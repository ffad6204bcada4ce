package dev.onceguard.message;

import dev.onceguard.IdempotencyKey;
import dev.onceguard.InvalidKeyException;
import dev.onceguard.PayloadFingerprint;
import java.lang.System.Logger.Level;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The key and the fingerprint of one message. */
record Identity(IdempotencyKey key, PayloadFingerprint fingerprint) {

    private static final System.Logger LOG = System.getLogger("dev.onceguard.message");

    /** Logs why a message has no identity, and returns none. */
    static @Nullable Identity unreadable(RuntimeException failure) {
        // A parser's message may quote the payload.
        String reason = failure instanceof InvalidKeyException
                ? failure.getMessage()
                : failure.getClass().getName();
        LOG.log(Level.WARNING, "A message is INVALID, because its id, payload or lane could not be read: " + reason);
        return null;
    }

    /** Reads identities, by id, by content or by both. */
    record Reader<M>(
            @Nullable Function<? super M, @Nullable String> id,
            @Nullable Function<? super M, byte @Nullable []> payload) {

        /** Returns null for a message that has none. It must not throw, or one malformed message would sink its batch. */
        @Nullable
        Identity read(M message) {
            try {
                byte[] bytes = payload == null ? null : payload.apply(message);
                if (id == null) {
                    return bytes == null ? null : new Identity(keyOf(bytes), PayloadFingerprint.none());
                }
                String text = id.apply(message);
                return text == null
                        ? null
                        : new Identity(
                                IdempotencyKey.of(text),
                                bytes == null ? PayloadFingerprint.none() : PayloadFingerprint.of(bytes));
            } catch (RuntimeException e) {
                return unreadable(e);
            }
        }

        private static IdempotencyKey keyOf(byte[] content) {
            try {
                return IdempotencyKey.of(HexFormat.of()
                        .formatHex(MessageDigest.getInstance("SHA-256").digest(content)));
            } catch (NoSuchAlgorithmException e) {
                throw new AssertionError("Every Java platform has SHA-256", e);
            }
        }
    }
}
