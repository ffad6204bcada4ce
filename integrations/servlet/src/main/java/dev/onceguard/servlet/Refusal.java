package dev.onceguard.servlet;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyException;
import dev.onceguard.InvalidKeyException;
import dev.onceguard.StoreUnavailableException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/** One occurrence of a {@link Problem}. */
final class Refusal extends Exception {

    private static final long serialVersionUID = 1L;

    private final Problem problem;
    private final String detail;
    private final long retryAfterSeconds;

    Refusal(Problem problem, String detail, long retryAfterSeconds) {
        super(detail, null, false, false);
        this.problem = problem;
        this.detail = detail;
        this.retryAfterSeconds = retryAfterSeconds;
    }

    /** For a framework's exception handlers. There are more problems than exceptions, so this one rides along. */
    IdempotencyException toException() {
        IdempotencyException exception = problem.status == HttpServletResponse.SC_BAD_REQUEST
                ? new InvalidKeyException(detail)
                : new StoreUnavailableException(problem.title + ". " + detail, null);
        exception.addSuppressed(this);
        return exception;
    }

    void send(HttpServletRequest request, HttpServletResponse response, ProblemFormat format) throws IOException {
        String body;
        try {
            body = requireNonNull(format.body(describe(), request), "The body is null");
        } catch (RuntimeException e) {
            // A 500 would tell the client to retry a 410 or a 422.
            Log.LOGGER.log(System.Logger.Level.WARNING, "The ProblemFormat failed, so the standard body is sent", e);
            send(response);
            return;
        }
        send(response, format.contentType(), body);
    }

    void send(HttpServletResponse response) throws IOException {
        send(response, ProblemJson.INSTANCE.contentType(), ProblemJson.of(describe()));
    }

    private void send(HttpServletResponse response, String contentType, String body) throws IOException {
        response.setStatus(problem.status);
        response.setContentType(contentType);
        if (retryAfterSeconds > 0) {
            response.setHeader("Retry-After", Long.toString(retryAfterSeconds));
        }
        response.getOutputStream().write(body.getBytes(UTF_8));
    }

    private IdempotencyProblem describe() {
        return new IdempotencyProblem(problem.status, problem.code(), problem.title, detail);
    }
}
