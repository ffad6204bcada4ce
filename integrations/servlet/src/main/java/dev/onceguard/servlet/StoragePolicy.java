package dev.onceguard.servlet;

import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Which responses are stored, and which of their headers.
 *
 * @param storeWhen the user's, or null
 * @param omittedHeaders the user's, in lower case
 */
record StoragePolicy(@Nullable IntPredicate storeWhen, Set<String> omittedHeaders) {

    /** They say nothing about the request itself, which may yet succeed. */
    private static final Set<Integer> TRY_AGAIN = Set.of(401, 403, 408, 409, 425, 429);

    private static final Pattern NEVER_STORED = Pattern.compile(
            String.join(
                    "|",
                    "set-cookie2?|authentication-info|x-auth-token",
                    "connection|keep-alive|te|trailer|transfer-encoding|upgrade|proxy-.*",
                    "date|server-timing|(x-)?rate-?limit.*",
                    "(x-)?(amzn?-|ms-|cloud-)?(request|correlation|trace|span)-?id|traceparent|traceresponse|tracestate|b3|x-b3-.*"));

    static boolean isFinalAnswer(int status) {
        return status >= 200 && status < 500 && !TRY_AGAIN.contains(status);
    }

    /** A refusal that says when to come back is not final. A 202 that does so has been accepted. */
    boolean stores(int status, boolean saysRetryAfter) {
        return (storeWhen != null ? storeWhen.test(status) : isFinalAnswer(status))
                && !(saysRetryAfter && status >= 400);
    }

    static boolean outlivesItsRequest(String header) {
        return !NEVER_STORED.matcher(header.toLowerCase(Locale.ROOT)).matches();
    }

    /** {@code connection} has the values of that header, which may name more headers that end with the connection. */
    boolean storesHeader(String name, List<String> connection) {
        String lowerCase = name.toLowerCase(Locale.ROOT);
        return outlivesItsRequest(name)
                && !omittedHeaders.contains(lowerCase)
                && connection.stream()
                        .flatMap(value -> Stream.of(value.split(",")))
                        .noneMatch(token -> token.strip().equalsIgnoreCase(name));
    }
}
