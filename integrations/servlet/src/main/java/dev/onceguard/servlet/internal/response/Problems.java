package dev.onceguard.servlet.internal.response;

import dev.onceguard.StoredResponse;
import dev.onceguard.http.IdempotencyProblem;
import dev.onceguard.http.Refusal;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.function.BiFunction;
import java.util.function.Supplier;

/** Sends refusals in the application's format. */
public record Problems(Supplier<String> contentType, BiFunction<IdempotencyProblem, HttpServletRequest, String> body) {

    public void send(Refusal refusal, HttpServletRequest request, HttpServletResponse response) throws IOException {
        send(refusal.response(contentType.get(), problem -> body.apply(problem, request)), response);
    }

    public static void send(StoredResponse problem, HttpServletResponse response) throws IOException {
        response.setStatus(problem.status());
        problem.headers().forEach((name, values) -> Replay.setHeader(response, name, values));
        response.getOutputStream().write(problem.body());
    }
}
