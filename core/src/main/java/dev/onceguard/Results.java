package dev.onceguard;

import static java.lang.System.Logger.Level.WARNING;

import dev.onceguard.internal.runtime.Log;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A result as it is stored: one tag byte, then whatever the tag calls for. */
final class Results {

    private static final byte NULL = 0;
    private static final byte VALUE = 1;
    private static final byte UNAVAILABLE = 2;

    private Results() {}

    /** The result that says that the operation ran and its answer is gone. */
    static byte[] unavailable() {
        return new byte[] {UNAVAILABLE};
    }

    /** Never throws: the operation has run by now, and that must be recorded whatever becomes of its value. */
    static <T extends @Nullable Object> byte[] encode(ResultCodec<T> codec, T value, int limit) {
        if (value == null) {
            return new byte[] {NULL};
        }
        try {
            byte[] encoded = codec.encode(value);
            if (encoded.length <= limit) {
                return tagged(VALUE, encoded);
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
        return unavailable();
    }

    /** Decodes the result of a step, without which its operation cannot complete. */
    static <T extends @Nullable Object> T decode(ResultCodec<T> codec, byte @Nullable [] stored) {
        try {
            return decodeAnswer(codec, stored);
        } catch (ResultUnavailableException e) {
            throw ResultUnavailableException.unfinished(
                    isAvailable(stored) ? "this codec cannot decode a step's result" : "a step's result was not kept",
                    e.getCause());
        }
    }

    /** Decodes the result of an operation that has completed. */
    @SuppressWarnings("NullAway") // Null was stored only if T admits it.
    static <T extends @Nullable Object> T decodeAnswer(ResultCodec<T> codec, byte @Nullable [] stored) {
        if (!isAvailable(stored)) {
            throw new ResultUnavailableException(
                    "The operation ran before and did not run again, but its result was not kept.", null);
        }
        try {
            return stored[0] == NULL ? null : codec.decode(Arrays.copyOfRange(stored, 1, stored.length));
        } catch (Exception | StackOverflowError | LinkageError e) {
            throw new ResultUnavailableException(
                    "The operation ran before and did not run again, but this codec cannot decode its result.",
                    withoutMessage(e));
        }
    }

    /** A codec's message may quote the result, and callers log causes. */
    private static Exception withoutMessage(Throwable thrown) {
        Exception standIn = new Exception("The codec threw " + thrown.getClass().getName());
        standIn.setStackTrace(thrown.getStackTrace());
        return standIn;
    }

    /** An unknown tag reads as unavailable, so that a later release can add tags. */
    static boolean isAvailable(byte @Nullable [] stored) {
        return stored != null && stored.length > 0 && (stored[0] == VALUE || (stored[0] == NULL && stored.length == 1));
    }

    static byte[] tagged(byte tag, byte[] content) {
        byte[] stored = new byte[1 + content.length];
        stored[0] = tag;
        System.arraycopy(content, 0, stored, 1, content.length);
        return stored;
    }
}
