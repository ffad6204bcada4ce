package dev.onceguard;

import org.jspecify.annotations.NonNull;
import org.jspecify.annotations.Nullable;

/**
 * Turns a result into bytes and back. It is called from many threads, and never sees null: the guard stores that by
 * itself. What one release of an application encodes, the next must decode for as long as records are retained.
 *
 * @param <T> the type of the result
 */
public interface ResultCodec<T extends @Nullable Object> {

    /**
     * Encodes a result.
     *
     * @throws Exception if it cannot. The first caller still gets the result, and retries are told that it is gone.
     */
    byte[] encode(@NonNull T value) throws Exception;

    /**
     * Decodes what {@link #encode} returned.
     *
     * @throws Exception if it cannot. The caller gets a {@link ResultUnavailableException}.
     */
    T decode(byte[] bytes) throws Exception;

    /** Stores text as UTF-8. */
    static ResultCodec<String> string() {
        return Codecs.STRING;
    }

    /** Stores bytes as they are. */
    static ResultCodec<byte[]> bytes() {
        return Codecs.BYTES;
    }

    /** Stores an HTTP response's status, headers and body. */
    static ResultCodec<StoredResponse> response() {
        return ResponseCodec.INSTANCE;
    }
}
