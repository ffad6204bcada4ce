package dev.onceguard.servlet;

import dev.onceguard.IdempotencyKey;
import dev.onceguard.InvalidKeyException;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Finds a request's key. Null means that it has none. */
final class Keys {

    private Keys() {}

    static @Nullable IdempotencyKey fromHeader(HttpServletRequest request) throws Refusal {
        try {
            return parseHeader(request);
        } catch (InvalidKeyException e) {
            throw Problem.of(e);
        }
    }

    static @Nullable IdempotencyKey parseHeader(HttpServletRequest request) {
        Set<IdempotencyKey> keys = new HashSet<>();
        for (String header : Collections.list(request.getHeaders(IdempotencyKey.HEADER))) {
            // A proxy may fold repeated headers into one.
            for (String value : header.strip().startsWith("\"") ? new String[] {header} : header.split(", ")) {
                keys.add(IdempotencyKey.fromHeader(value));
            }
        }
        if (keys.size() > 1) {
            throw new InvalidKeyException(
                    "The request has two different keys. Send one, in quotes if it holds a comma and a space.");
        }
        return keys.stream().findAny().orElse(null);
    }

    static @Nullable IdempotencyKey of(@Nullable String text) throws Refusal {
        try {
            return text == null ? null : IdempotencyKey.of(text);
        } catch (InvalidKeyException e) {
            throw Problem.of(e);
        }
    }
}
