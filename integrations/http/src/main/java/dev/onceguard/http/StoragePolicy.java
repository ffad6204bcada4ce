package dev.onceguard.http;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.IntPredicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Which responses are stored, and which of their headers. */
public record StoragePolicy(IntPredicate storeWhen, Set<String> omittedInLowerCase) {

    /** They say nothing about the request itself, which may yet succeed. */
    private static final Set<Integer> TRY_AGAIN = Set.of(401, 403, 408, 409, 425, 429);

    private static final Pattern NEVER_STORED = Pattern.compile(
            String.join(
                    "|",
                    "set-cookie2?|authentication-info|x-auth-token",
                    "connection|keep-alive|te|trailer|transfer-encoding|upgrade|proxy-.*",
                    "date|server-timing|(x-)?rate-?limit.*",
                    "(x-)?(amzn?-|ms-|cloud-)?(request|correlation|trace|span)-?id|traceparent|traceresponse|tracestate|b3|x-b3-.*"));

    public StoragePolicy {
        omittedInLowerCase = Set.copyOf(omittedInLowerCase);
    }

    /** Whether a status is stored by default. */
    public static boolean isFinalAnswer(int status) {
        return status >= 200 && status < 500 && !TRY_AGAIN.contains(status);
    }

    /** Whether a header is stored by default. */
    public static boolean outlivesItsRequest(String header) {
        return !NEVER_STORED.matcher(header.toLowerCase(Locale.ROOT)).matches();
    }

    /** A refusal that says when to come back is not final. A 202 that does so has been accepted. */
    public boolean stores(int status, boolean saysRetryAfter) {
        return storeWhen.test(status) && !(saysRetryAfter && status >= 400);
    }

    /** Returns a copy with those that are stored. {@code Connection} may name more that end with the connection. */
    public Map<String, List<String>> storedHeaders(Map<String, List<String>> headers) {
        Map<String, List<String>> stored = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        stored.putAll(headers);
        for (String value : stored.getOrDefault("Connection", List.of())) {
            Stream.of(value.split(",")).forEach(name -> stored.remove(name.strip()));
        }
        stored.keySet()
                .removeIf(name ->
                        !outlivesItsRequest(name) || omittedInLowerCase.contains(name.toLowerCase(Locale.ROOT)));
        return stored;
    }
}
