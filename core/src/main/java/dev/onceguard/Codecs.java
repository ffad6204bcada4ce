package dev.onceguard;

import static java.lang.System.Logger.Level.WARNING;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceguard.internal.Log;
import dev.onceguard.internal.Redaction;
import dev.onceguard.internal.format.Bytes;
import dev.onceguard.internal.format.Ciphertext;
import dev.onceguard.internal.format.Results;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import org.jspecify.annotations.Nullable;

/** The codecs for plain values, and the use of any codec on a stored result. */
final class Codecs {

    static final ResultCodec<String> STRING = new ResultCodec<>() {
        @Override
        public byte[] encode(String value) {
            return Bytes.utf8(value);
        }

        @Override
        public String decode(byte[] bytes) throws CharacterCodingException {
            return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
        }
    };

    static final ResultCodec<byte[]> BYTES = new ResultCodec<>() {
        @Override
        public byte[] encode(byte[] value) {
            return value;
        }

        @Override
        public byte[] decode(byte[] bytes) {
            return bytes;
        }
    };

    /** For callers who only need to know that the operation ran, whatever it stored. */
    @SuppressWarnings("NullAway") // It does not see the nullness of type arguments.
    static final ResultCodec<@Nullable Void> NOTHING = new ResultCodec<>() {
        @Override
        public byte[] encode(Void value) {
            return new byte[0];
        }

        @Override
        public @Nullable Void decode(byte[] bytes) {
            return null;
        }
    };

    private Codecs() {}

    /** Never throws: the operation has run by now, and that must be recorded whatever becomes of its value. */
    static <T extends @Nullable Object> byte[] encode(ResultCodec<T> codec, T value, int limit) {
        if (value == null) {
            return Results.of(null);
        }
        try {
            byte[] encoded = codec.encode(value);
            boolean encrypted = Encryption.isUsedBy(codec);
            if (encoded.length - (encrypted ? Ciphertext.OVERHEAD : 0) <= limit) {
                return encrypted ? Results.encrypted(encoded) : Results.of(encoded);
            }
            Log.write(
                    WARNING,
                    "A result of " + encoded.length + " bytes is not kept: there is room for " + limit
                            + ". Retries will get 410. Raise maxResultBytes to keep such results.");
        } catch (Throwable e) { // A cyclic object graph ends in StackOverflowError.
            // The exception's message may quote the result, so only its type is logged.
            Log.write(
                    WARNING,
                    "A result is not kept: " + codec.getClass().getName() + " threw "
                            + e.getClass().getName() + ". Retries will get 410.");
        }
        return Results.unavailable();
    }

    /** Decodes the result of a step, without which its operation cannot complete. */
    static <T extends @Nullable Object> T decodeStep(ResultCodec<T> codec, byte @Nullable [] stored) {
        try {
            return decode(codec, stored);
        } catch (ResultUnavailableException e) {
            throw ResultUnavailableException.unfinished(
                    Results.isAvailable(stored)
                            ? "this codec cannot decode a step's result"
                            : "a step's result was not kept",
                    e.getCause());
        }
    }

    @SuppressWarnings("NullAway") // Null was stored only if T admits it.
    static <T extends @Nullable Object> T decode(ResultCodec<T> codec, byte @Nullable [] stored) {
        if (!Results.isAvailable(stored)) {
            throw new ResultUnavailableException(
                    "The operation ran before and did not run again, but its result was not kept.", null);
        }
        if (Results.isEncrypted(stored) && !Encryption.isUsedBy(codec)) {
            throw new ResultUnavailableException(
                    "The operation ran before and did not run again, but its result is encrypted, and this guard has no key.",
                    null);
        }
        try {
            byte[] encoded = Results.encoded(stored);
            return encoded == null ? null : codec.decode(encoded);
        } catch (Exception | StackOverflowError | LinkageError e) {
            throw new ResultUnavailableException(
                    "The operation ran before and did not run again, but this codec cannot decode its result.",
                    Redaction.withoutMessages(e));
        }
    }
}
