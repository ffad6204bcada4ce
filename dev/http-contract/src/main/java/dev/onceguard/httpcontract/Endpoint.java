package dev.onceguard.httpcontract;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;

/** One test's application, as its client sees it. Tests may share a server, since each request names its endpoint. */
public class Endpoint {

    /** The request header that holds the {@link #id}. */
    public static final String HEADER = "Site";

    private static final AtomicInteger IDS = new AtomicInteger();

    public final String id = Integer.toString(IDS.incrementAndGet());
    private final AtomicInteger runs = new AtomicInteger();
    private final int port;

    /** The server listens on this port of the loopback address. */
    public Endpoint(int port) {
        this.port = port;
    }

    /** The server calls this when a request reaches the handler. */
    public void countRun() {
        runs.incrementAndGet();
    }

    /** How many requests have reached the handler. */
    public int runs() {
        return runs.get();
    }

    public Answer send(Request request) throws IOException {
        try (Connection connection = open(request)) {
            return connection.answer();
        }
    }

    public Connection open(Request request) throws IOException {
        return new Connection(port).write(request.plus(HEADER, id).wire());
    }

    public Connection openWithoutBody(Request request) throws IOException {
        return new Connection(port).write(request.plus(HEADER, id).head());
    }
}
