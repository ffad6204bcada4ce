package dev.onceguard.message;

import dev.onceguard.IdempotencyKey;
import dev.onceguard.InvalidKeyException;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.internal.Log;
import dev.onceguard.internal.format.Bytes;
import java.lang.System.Logger.Level;
import java.util.HexFormat;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The key and the fingerprint of one message. */
record Identity(IdempotencyKey key, PayloadFingerprint fingerprint) {

    /** Logs why a message has no identity, and returns none. */
    static @Nullable Identity unreadable(RuntimeException failure) {
        // A parser's message may quote the payload.
        String reason = failure instanceof InvalidKeyException
                ? failure.getMessage()
                : failure.getClass().getName();
        Log.write(Level.WARNING, "A message is INVALID, because its id, payload or lane could not be read: " + reason);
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
            return IdempotencyKey.of(HexFormat.of().formatHex(Bytes.sha256().digest(content)));
        }
    }
}
