package dev.onceguard.webflux.internal.response;

import dev.onceguard.StoredResponse;
import dev.onceguard.http.Decision;
import dev.onceguard.http.internal.format.Marks;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ResponseStatusException;
import reactor.core.publisher.Mono;

/** Sends the answers that take the place of the application's. */
public final class Answers {
    private Answers() {}

    /** An answer that an exception handler rendered further out is thrown to that again. */
    public static Mono<Void> replay(Decision.Replay replay, ServerHttpResponse response) {
        StoredResponse answer = replay.response();
        Map<String, List<String>> marks = replay.stored().headers();
        Map<String, List<String>> headers = new HashMap<>(answer.headers());
        headers.put(Marks.ADDED, marks.getOrDefault(Marks.ADDED, List.of()));
        HeaderChanges.apply(headers, response.getHeaders());
        List<String> reason = marks.get(Marks.ERROR);
        return reason == null
                ? sendBody(answer, response)
                : Mono.error(new ResponseStatusException(
                        HttpStatusCode.valueOf(answer.status()), reason.isEmpty() ? null : reason.get(0)));
    }

    public static Mono<Void> send(StoredResponse problem, ServerHttpResponse response) {
        response.getHeaders().clearContentHeaders();
        HeaderChanges.apply(problem.headers(), response.getHeaders());
        return sendBody(problem, response);
    }

    private static Mono<Void> sendBody(StoredResponse answer, ServerHttpResponse response) {
        response.setStatusCode(HttpStatusCode.valueOf(answer.status()));
        return write(answer.body(), response);
    }

    static Mono<Void> write(byte[] body, ServerHttpResponse response) {
        return body.length == 0
                ? response.setComplete()
                : response.writeWith(
                        Mono.fromSupplier(() -> response.bufferFactory().wrap(body)));
    }
}
