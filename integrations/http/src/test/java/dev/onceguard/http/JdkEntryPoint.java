package dev.onceguard.http;

import static java.util.Objects.requireNonNullElse;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Reservation;
import dev.onceguard.StoredResponse;
import dev.onceguard.httpcontract.Application;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The least that passes the contract: an entry point on the JDK's server, with bodies and answers in memory. */
record JdkEntryPoint(HttpRules rules, Application application) implements HttpHandler {

    @Override
    public void handle(HttpExchange exchange) throws IOException {
        StoredResponse answer;
        try {
            answer = guard(exchange);
        } catch (Refusal refusal) {
            answer = refusal.response();
        }
        try (exchange) {
            byte[] body = answer.body();
            exchange.getResponseHeaders().putAll(answer.headers());
            exchange.sendResponseHeaders(answer.status(), body.length == 0 ? -1 : body.length);
            exchange.getResponseBody().write(body);
            exchange.getResponseBody().flush();
        }
    }

    private StoredResponse guard(HttpExchange exchange) throws IOException, Refusal {
        var headers = exchange.getRequestHeaders();
        String method = exchange.getRequestMethod();
        Optional<IdempotencyKey> key = rules.guards(method)
                ? rules.key(headers.getOrDefault(IdempotencyKey.HEADER, List.of()))
                : Optional.empty();
        if (key.isEmpty()) {
            return run(exchange, exchange.getRequestBody(), Optional.empty());
        }
        byte[] body = readBody(exchange);
        URI uri = exchange.getRequestURI();
        Decision decision = rules.decide(
                HttpRules.caller(() -> IdempotencyScope.of(headers.getFirst("Caller"))),
                key.get(),
                rules.fingerprint(method, uri.getRawPath(), uri.getRawQuery(), headers.getFirst("Content-Type"))
                        .with(body));
        if (decision instanceof Decision.Replay replay) {
            return replay.response();
        }
        Reservation reservation = ((Decision.Run) decision).reservation();
        StoredResponse answer = run(exchange, new ByteArrayInputStream(body), Optional.of(reservation));
        rules.finish(reservation, answer);
        return answer;
    }

    private byte[] readBody(HttpExchange exchange) throws IOException, Refusal {
        rules.checkSize(
                Long.parseLong(requireNonNullElse(exchange.getRequestHeaders().getFirst("Content-Length"), "0")));
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        byte[] buffer = new byte[8192];
        for (int count; (count = exchange.getRequestBody().read(buffer)) >= 0; ) {
            body.write(buffer, 0, count);
            rules.checkSize(body.size());
        }
        return body.toByteArray();
    }

    private StoredResponse run(HttpExchange exchange, InputStream body, Optional<Reservation> reservation) {
        try {
            return application.answer(new Application.Call(exchange.getRequestHeaders()::getFirst, body, reservation));
        } catch (IOException | RuntimeException e) {
            return StoredResponse.of(500, Map.of(), new byte[0]);
        }
    }
}
