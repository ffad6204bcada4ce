package dev.onceguard;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** An HTTP answer that can be stored and replayed. Every header that it is given is stored. Immutable. */
public final class StoredResponse {

    private final int status;
    private final Map<String, List<String>> headers;
    private final byte[] body;

    private StoredResponse(int status, Map<String, List<String>> headers, byte[] body) {
        this.status = status;
        this.headers = headers;
        this.body = body;
    }

    /**
     * Returns a response with copies of these parts. Headers whose names differ only in case become one.
     *
     * @throws IllegalArgumentException if the status is not from 100 to 999
     */
    public static StoredResponse of(int status, Map<String, List<String>> headers, byte[] body) {
        if (status < 100 || status > 999) {
            throw new IllegalArgumentException("status must be from 100 to 999, but is " + status);
        }
        Map<String, List<String>> copy = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        requireNonNull(headers, "headers")
                .forEach((name, values) -> copy.computeIfAbsent(
                                requireNonNull(name, "A header's name is null"), unused -> new ArrayList<>())
                        .addAll(values));
        copy.replaceAll((name, values) -> List.copyOf(values));
        return new StoredResponse(
                status,
                Collections.unmodifiableMap(copy),
                requireNonNull(body, "body").clone());
    }

    /** The status code. */
    public int status() {
        return status;
    }

    /** The headers, unmodifiable. A look-up ignores the case of the name. */
    public Map<String, List<String>> headers() {
        return headers;
    }

    /** Returns a copy of the body. */
    public byte[] body() {
        return body.clone();
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof StoredResponse response
                && status == response.status
                && headers.equals(response.headers)
                && Arrays.equals(body, response.body);
    }

    @Override
    public int hashCode() {
        // The map's hash depends on the case of the names, and equality does not.
        return 31 * status + Arrays.hashCode(body);
    }

    @Override
    public String toString() {
        return "StoredResponse[" + status + ", " + body.length + " bytes]";
    }
}
