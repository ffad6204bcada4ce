package dev.onceguard.http;

/**
 * Gives refusals a body in the application's own format. Their status and {@code Retry-After} stay.
 *
 * @param <R> the entry point's type of request, or {@code Object} for a format that suits them all
 */
@FunctionalInterface
public interface ProblemFormat<R> {

    /** Returns the body, which is sent in UTF-8. On an event loop it must not block. */
    String body(IdempotencyProblem problem, R request);

    /** The body's media type. The default is {@code application/json}. */
    default String contentType() {
        return "application/json";
    }

    /** Returns the format of RFC 9457, which is the default. */
    static <R> ProblemFormat<R> standard() {
        return new ProblemFormat<>() {
            @Override
            public String body(IdempotencyProblem problem, R request) {
                return problem.toJson();
            }

            @Override
            public String contentType() {
                return IdempotencyProblem.CONTENT_TYPE;
            }
        };
    }
}
