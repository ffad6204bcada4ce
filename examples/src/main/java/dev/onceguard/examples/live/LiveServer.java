package dev.onceguard.examples.live;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;

/** Serves the page and the races' state to a browser on this machine. */
final class LiveServer implements AutoCloseable {

    private static final String LOOPBACK = "127.0.0.1";
    private static final ObjectMapper JSON = new ObjectMapper();

    private record Reply(int status, String type, String body) {
        static Reply text(int status, String body) {
            return new Reply(status, "text/plain", body);
        }
    }

    private final HttpServer server;
    private final Races races;

    private LiveServer(HttpServer server, Races races) {
        this.server = server;
        this.races = races;
    }

    /** Port 0 takes a free one. */
    static LiveServer start(String jdbcUrl, int port) throws IOException, InterruptedException {
        InetSocketAddress address = new InetSocketAddress(InetAddress.getByAddress(new byte[] {127, 0, 0, 1}), port);
        Races races = Races.on(jdbcUrl);
        try {
            LiveServer live = new LiveServer(HttpServer.create(address, 0), races);
            live.server.createContext("/", live::handle);
            live.server.start();
            return live;
        } catch (IOException e) {
            races.close();
            throw e;
        }
    }

    String address() {
        return "http://" + LOOPBACK + ":" + server.getAddress().getPort();
    }

    private void handle(HttpExchange exchange) throws IOException {
        try (exchange) {
            Reply reply;
            try {
                reply = answer(exchange);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                reply = Reply.text(503, "The demo is stopping.");
            } catch (RuntimeException e) {
                reply = Reply.text(500, "The database failed: " + e.getMessage());
            }
            byte[] body = reply.body().getBytes(UTF_8);
            exchange.getResponseHeaders().set("Content-Type", reply.type() + "; charset=utf-8");
            exchange.getResponseHeaders().set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'");
            exchange.getResponseHeaders().set("X-Content-Type-Options", "nosniff");
            exchange.getResponseHeaders().set("Cache-Control", "no-store");
            exchange.sendResponseHeaders(reply.status(), body.length);
            exchange.getResponseBody().write(body);
        }
    }

    private Reply answer(HttpExchange exchange) throws IOException, InterruptedException {
        // Another site can point its own name at loopback, or make the browser post here. These two headers tell.
        String host = exchange.getRequestHeaders().getFirst("Host");
        String origin = exchange.getRequestHeaders().getFirst("Origin");
        int port = server.getAddress().getPort();
        boolean ownHost = (LOOPBACK + ":" + port).equals(host) || ("localhost:" + port).equals(host);
        boolean ownOrigin =
                origin == null ? exchange.getRequestMethod().equals("GET") : origin.equals("http://" + host);
        if (!ownHost || !ownOrigin) {
            return Reply.text(403, "Only the page at " + address() + " may ask this.");
        }
        String query = String.valueOf(exchange.getRequestURI().getQuery());
        return switch (exchange.getRequestMethod() + " "
                + exchange.getRequestURI().getPath()) {
            case "GET /" -> resource("index.html", "text/html");
            case "GET /live.css" -> resource("live.css", "text/css");
            case "GET /live.js" -> resource("live.js", "text/javascript");
            case "GET /state" -> state();
            case "POST /step" -> change(query, races::step);
            case "POST /reset" -> change(query, races::reset);
            default -> Reply.text(404, "Nothing answers to this method and path.");
        };
    }

    private interface Change {
        void apply(String race) throws InterruptedException;
    }

    private Reply change(String query, Change change) throws IOException, InterruptedException {
        List<String> names = List.of(query.split(",", -1));
        if (!races.hasAll(names)) {
            return Reply.text(400, "The query must name races, as in ?check,upsert,guard");
        }
        for (String name : names) {
            change.apply(name);
        }
        return state();
    }

    private Reply state() throws IOException {
        return new Reply(200, "application/json", JSON.writeValueAsString(races.view()));
    }

    private static Reply resource(String name, String type) throws IOException {
        try (InputStream in = requireNonNull(LiveServer.class.getResourceAsStream(name), name)) {
            return new Reply(200, type, new String(in.readAllBytes(), UTF_8));
        }
    }

    @Override
    public void close() {
        server.stop(0);
        races.close();
    }
}
