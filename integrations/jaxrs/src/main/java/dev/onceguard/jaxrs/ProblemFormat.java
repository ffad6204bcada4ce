package dev.onceguard.jaxrs;

import dev.onceguard.http.IdempotencyProblem;
import jakarta.ws.rs.container.ContainerRequestContext;

/** Gives refusals a body in the application's own format. Their status and {@code Retry-After} stay. */
@FunctionalInterface
public interface ProblemFormat {
    /** Returns the body, which is sent in UTF-8. */
    String body(IdempotencyProblem problem, ContainerRequestContext request);

    /** The body's media type. The default is {@code application/json}. */
    default String contentType() {
        return "application/json";
    }

    /** Returns the format of RFC 9457, which is the default. */
    static ProblemFormat standard() {
        return new ProblemFormat() {
            @Override
            public String body(IdempotencyProblem problem, ContainerRequestContext request) {
                return problem.toJson();
            }

            @Override
            public String contentType() {
                return IdempotencyProblem.CONTENT_TYPE;
            }
        };
    }
}
