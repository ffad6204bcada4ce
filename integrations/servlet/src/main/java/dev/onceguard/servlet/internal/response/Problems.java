package dev.onceguard.servlet.internal.response;

import dev.onceguard.StoredResponse;
import dev.onceguard.http.ProblemFormat;
import dev.onceguard.http.Refusal;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/** Sends refusals in the application's format. */
public record Problems(ProblemFormat<? super HttpServletRequest> format) {

    public void send(Refusal refusal, HttpServletRequest request, HttpServletResponse response) throws IOException {
        send(refusal.response(format, request), response);
    }

    public static void send(StoredResponse problem, HttpServletResponse response) throws IOException {
        response.setStatus(problem.status());
        problem.headers().forEach((name, values) -> Replay.setHeader(response, name, values));
        response.getOutputStream().write(problem.body());
    }
}
