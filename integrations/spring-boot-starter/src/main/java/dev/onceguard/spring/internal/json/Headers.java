package dev.onceguard.spring.internal.json;

import java.util.regex.Pattern;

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
    private static final String SIGNATURES =
            "(.*-)?(signature|sig|hmac|nonce|timestamp)(-.*)?|(x-(amz-|ms-|goog-)?)?date"
                    + "|(.*-)?(transmission|request|delivery|sent)-(time|start|at)|paypal-(transmission-id|cert-url)";

    private static final String ATTEMPTS =
            ".*(retry|retries|attempt|redeliver|delivery-?count|execution-?count|timeout|deadline).*|amz-sdk-.*";

    /** A retry may come by another route, or from a client that has been updated. */
    private static final String ROUTE = "forwarded|via|user-agent|connection|content-length|x-envoy-.*"
            + "|x-forwarded-(for|port|proto|server)|(.*-)?(real|client|connecting)-ip";

    private static final Pattern LEFT_OUT = Pattern.compile(
            String.join("|", CREDENTIALS, TRACING, KEY, SIGNATURES, ATTEMPTS, ROUTE), Pattern.CASE_INSENSITIVE);

    private Headers() {}

    public static boolean counts(String name) {
        return !LEFT_OUT.matcher(name.replace('_', '-')).matches();
    }
}
