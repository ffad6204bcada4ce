package dev.onceguard.spring.internal.json;

import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
import org.springframework.http.HttpHeaders;

/** Which of the headers that a method declares belong to its request, and not to one attempt at it. */
public final class Headers {

    private static final String CREDENTIALS =
            "(proxy-)?authorization|cookie|dpop|(.*-)?(api-?key|secret|password|jwt|assertion|client-cert)(-.*)?"
                    + "|(.*-)?(auth|access|id|refresh|session|security|csrf|xsrf|bearer|api|private|gitlab)-?token"
                    + "|(x-)?(token|auth)|(.*-)?session-?id|(.*-)?subscription-key";

    private static final String TRACING =
            "traceparent|tracestate|baggage|b3|newrelic|(x-)?(b3|datadog|ot|instana)-.*|(.*-)?trace(-.*)?"
                    + "|(.*-)?(trace|span|request|correlation)-?id|request-context|cf-ray";

    private static final String KEY = "(.*-)?idempoten(cy|ce|t)-?(key|id|token)";

    /** A sender signs each attempt anew, with its time. */
    private static final String SIGNATURES = "(.*-)?(signature|sig|hmac|nonce)(-.*)?|(x-(amz-|ms-|goog-)?)?date"
            + "|(x-|(.*-)?(request|webhook|svix|hook|message|delivery|sent)-)?timestamp"
            + "|(.*-)?(transmission|request|delivery|sent)-(time|start|at)|paypal-(transmission-id|cert-url)";

    private static final String ATTEMPTS =
            ".*(retry|retries|attempt|redeliver|delivery-?count|execution-?count).*|amz-sdk-.*"
                    + "|(x-)?(request-|grpc-|stainless-(read-)?)?(timeout|deadline)(-ms)?";

    /** A retry may come by another route, or from a client that has been updated. */
    private static final String ROUTE = "forwarded|via|user-agent|connection|content-length|x-envoy-.*"
            + "|x-forwarded-(for|port|proto|server)|(.*-)?(real|client|connecting)-ip";

    private static final Pattern LEFT_OUT = Pattern.compile(
            String.join("|", CREDENTIALS, TRACING, KEY, SIGNATURES, ATTEMPTS, ROUTE), Pattern.CASE_INSENSITIVE);

    /** A duplicate has another offset and message id, and one that is retried may come by another topic or queue. */
    private static final Pattern DELIVERY = Pattern.compile(
            "(kafka|amqp|jms|jmsx|rabbitmq|mqtt|sqs|pulsar|spring)[-.].*|jmsx?[a-z]+.*|x-(first-|last-)?death.*"
                    + "|x-(exception|original)-.*|id|(.*-)?message-?id|(.*-)?(offset|partition)(-id)?|(received-)?(topic|queue)"
                    + "|(delivery|consumer)-tag|(published|produced|enqueued|received)-at|ce-time|(reply|error)-(channel|to)",
            Pattern.CASE_INSENSITIVE);

    /** The sender chose these, although they have a broker's prefix. */
    private static final Set<String> CONTENT = Set.of("kafka_receivedMessageKey", "amqp_type", "jms_type");

    private static final Pattern SESSION_COOKIE =
            Pattern.compile("(?i).*(sess|token|auth|login|remember|[cx]srf|identity).*|(.*[-_.])?sid");

    /** How a body was sent is no part of its request, and a multipart body has a new boundary in each attempt. */
    private static final Set<String> TRANSPORT = Set.of("content-type", "transfer-encoding", "expect");

    private static final Pattern WORD_BORDER = Pattern.compile("_|(?<=[a-z])(?=[A-Z])");

    private Headers() {}

    /** For an HTTP header. */
    public static boolean counts(String name) {
        return !LEFT_OUT.matcher(name.replace('_', '-')).matches();
    }

    /** For a method that takes all headers, and so names none. */
    public static boolean countsAmongAll(String lowerCase) {
        return counts(lowerCase) && !TRANSPORT.contains(lowerCase);
    }

    public static boolean countsAsCookie(String name) {
        return counts(name) && !SESSION_COOKIE.matcher(name).matches();
    }

    static boolean countsInMessage(String name) {
        String words = WORD_BORDER.matcher(name).replaceAll("-");
        return CONTENT.contains(name)
                || (counts(words) && !DELIVERY.matcher(words).matches());
    }

    /** What counts of all of a request's headers, given as a map or as {@link HttpHeaders}. */
    static Map<String, Object> counted(Object headers) {
        Map<String, Object> counted = new HashMap<>();
        BiConsumer<Object, Object> add = (name, value) -> {
            String lower = name.toString().toLowerCase(Locale.ROOT);
            if (countsAmongAll(lower)) {
                counted.put(lower, value);
            }
        };
        if (headers instanceof Map<?, ?> map) {
            map.forEach(add);
        } else {
            ((HttpHeaders) headers).forEach(add);
        }
        return counted;
    }
}
