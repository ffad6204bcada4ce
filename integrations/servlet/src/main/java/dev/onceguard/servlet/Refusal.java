package dev.onceguard.servlet;

import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** One occurrence of a {@link Problem}, sent as RFC 9457 describes. */
final class Refusal extends Exception {

    private static final long serialVersionUID = 1L;
    private static final Pattern NEEDS_ESCAPE = Pattern.compile("[^ -~]|[\"\\\\<]");

    private final Problem problem;
    private final String detail;
    private final long retryAfterSeconds;

    Refusal(Problem problem, String detail, long retryAfterSeconds) {
        super(detail, null, false, false);
        this.problem = problem;
        this.detail = detail;
        this.retryAfterSeconds = retryAfterSeconds;
    }

    void send(HttpServletResponse response) throws IOException {
        response.setStatus(problem.status);
        response.setContentType("application/problem+json");
        if (retryAfterSeconds > 0) {
            response.setHeader("Retry-After", Long.toString(retryAfterSeconds));
        }
        // Stripe's clients look for the member "error", and call a body without it malformed.
        String json = String.format(
                Locale.ROOT,
                "{\"type\":\"urn:onceguard:%1$s\",\"title\":\"%2$s\",\"status\":%3$d,\"detail\":\"%4$s\","
                        + "\"error\":{\"type\":\"idempotency_error\",\"code\":\"%1$s\",\"message\":\"%4$s\"}}",
                problem.code(),
                problem.title,
                problem.status,
                escape(detail));
        response.getOutputStream().write(json.getBytes(UTF_8));
    }

    private static String escape(String text) {
        return NEEDS_ESCAPE
                .matcher(text)
                .replaceAll(match -> match.group()
                        .chars()
                        .mapToObj(c -> String.format("\\\\u%04x", c))
                        .collect(Collectors.joining()));
    }
}
