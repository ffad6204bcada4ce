package dev.onceguard.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.onceguard.IdempotencyKey;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/** Stands in for a payment provider. It charges once per idempotency key, and declines one card. */
final class LoopbackProvider implements AutoCloseable {

    static final String DECLINED_CARD = "card-without-funds";

    private final HttpServer server;
    private final Map<String, String> receipts = new ConcurrentHashMap<>();
    private final AtomicInteger requests = new AtomicInteger();
    private final AtomicInteger charges = new AtomicInteger();
    private final AtomicBoolean loseReply = new AtomicBoolean();

    LoopbackProvider() throws IOException {
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/charges", this::charge);
        server.start();
    }

    private void charge(HttpExchange exchange) throws IOException {
        requests.incrementAndGet();
        String key = exchange.getRequestHeaders().getFirst(IdempotencyKey.HEADER);
        String form = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
        if (key == null) {
            reply(exchange, 400, "no idempotency key");
        } else if (form.startsWith("card=" + DECLINED_CARD + "&")) {
            reply(exchange, 402, "declined");
        } else {
            String receipt = receipts.computeIfAbsent(key, unused -> "receipt-" + charges.incrementAndGet());
            if (loseReply.getAndSet(false)) {
                reply(exchange, 504, "gateway timeout");
            } else {
                reply(exchange, 201, receipt);
            }
        }
    }

    private static void reply(HttpExchange exchange, int status, String text) throws IOException {
        try (exchange) {
            byte[] body = text.getBytes(UTF_8);
            exchange.sendResponseHeaders(status, body.length);
            exchange.getResponseBody().write(body);
        }
    }

    URI uri() {
        return URI.create("http://localhost:" + server.getAddress().getPort() + "/charges");
    }

    /** The next charge goes through, but its caller is not told. */
    void loseNextReply() {
        loseReply.set(true);
    }

    int requests() {
        return requests.get();
    }

    int charges() {
        return charges.get();
    }

    @Override
    public void close() {
        server.stop(0);
    }
}
