package dev.onceguard.http;

import java.util.Locale;
import java.util.stream.Collectors;

/**
 * Why a request is refused. Nothing in it tells of the store, so all of it may go to the client.
 *
 * @param status the response's status
 * @param name what clients match on, such as {@code in-progress}
 * @param title the same for every problem of this name
 * @param detail what the client should do
 */
public record IdempotencyProblem(int status, String name, String title, String detail) {

    /** The media type of {@link #toJson}. */
    public static final String CONTENT_TYPE = "application/problem+json";

    /** Returns the body of RFC 9457. It also has the member "error", without which Stripe's clients call it malformed. */
    public String toJson() {
        return String.format(
                Locale.ROOT,
                "{\"type\":\"urn:onceguard:%1$s\",\"title\":\"%2$s\",\"status\":%3$d,\"detail\":\"%4$s\","
                        + "\"error\":{\"type\":\"idempotency_error\",\"code\":\"%1$s\",\"message\":\"%4$s\"}}",
                escape(name),
                escape(title),
                status,
                escape(detail));
    }

    private static String escape(String text) {
        return text.chars()
                .mapToObj(c -> c < ' ' || c > '~' || "\"\\<".indexOf(c) >= 0
                        ? String.format("\\u%04x", c)
                        : Character.toString(c))
                .collect(Collectors.joining());
    }
}
