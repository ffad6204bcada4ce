package dev.onceguard.servlet;

import jakarta.servlet.http.HttpServletRequest;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** A problem as RFC 9457 describes it. */
enum ProblemJson implements ProblemFormat {
    INSTANCE;

    private static final Pattern NEEDS_ESCAPE = Pattern.compile("[^ -~]|[\"\\\\<]");

    @Override
    public String contentType() {
        return "application/problem+json";
    }

    @Override
    public String body(IdempotencyProblem problem, HttpServletRequest request) {
        return of(problem);
    }

    /** Stripe's clients look for the member "error", and call a body without it malformed. */
    static String of(IdempotencyProblem problem) {
        return String.format(
                Locale.ROOT,
                "{\"type\":\"urn:onceguard:%1$s\",\"title\":\"%2$s\",\"status\":%3$d,\"detail\":\"%4$s\","
                        + "\"error\":{\"type\":\"idempotency_error\",\"code\":\"%1$s\",\"message\":\"%4$s\"}}",
                escape(problem.name()),
                escape(problem.title()),
                problem.status(),
                escape(problem.detail()));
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
