package dev.onceguard.benchmarks;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.Base64;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.LongAdder;

/** Places orders over kept-alive sockets. An HTTP library would take much of the processor time that is being measured. */
final class ShopClient implements AutoCloseable {

    private static final int TIMEOUT_MILLIS = 30_000;
    private static final String LOGIN = Base64.getEncoder().encodeToString("demo:demo".getBytes(US_ASCII));

    private final int port;
    private final Queue<Socket> idle = new ConcurrentLinkedQueue<>();
    private final LongAdder placed = new LongAdder();

    ShopClient(int port) {
        this.port = port;
    }

    /** Throws unless the answer is a new order of this amount. */
    void order(long cents) throws IOException {
        String answer = send(cents);
        if (!answer.startsWith("HTTP/1.1 200")
                || answer.contains("Idempotent-Replayed")
                || !answer.contains("\"item\":\"tea\",\"cents\":" + cents + ",\"charge\":\"charge-")) {
            throw new IllegalStateException("An order was answered with " + answer);
        }
        placed.increment();
    }

    long placed() {
        return placed.sum();
    }

    /** Returns the whole answer. The amount decides the key. */
    String send(long cents) throws IOException {
        Socket socket = idle.poll();
        if (socket == null) {
            socket = new Socket(InetAddress.getLoopbackAddress(), port);
            socket.setSoTimeout(TIMEOUT_MILLIS);
        }
        String body = "{\"item\":\"tea\",\"cents\":" + cents + "}";
        socket.getOutputStream()
                .write(("POST /orders HTTP/1.1\r\nHost: localhost\r\nAuthorization: Basic " + LOGIN
                                + "\r\nIdempotency-Key: " + Workload.key(cents)
                                + "\r\nContent-Type: application/json\r\nContent-Length: " + body.length()
                                + "\r\n\r\n" + body)
                        .getBytes(US_ASCII));
        String answer = read(socket);
        if (answer.contains("Connection: close")) {
            socket.close();
        } else {
            idle.add(socket);
        }
        return answer;
    }

    /** The shop's answers end with their last chunk, or with the one object that they hold. */
    private static String read(Socket socket) throws IOException {
        byte[] buffer = new byte[1024];
        String answer = "";
        while (!answer.endsWith(answer.contains("Transfer-Encoding: chunked") ? "\r\n0\r\n\r\n" : "}")) {
            int count = socket.getInputStream().read(buffer);
            if (count < 0) {
                throw new EOFException("The connection was closed after " + answer);
            }
            answer += new String(buffer, 0, count, US_ASCII);
        }
        return answer;
    }

    @Override
    public void close() throws IOException {
        for (Socket socket : idle) {
            socket.close();
        }
    }
}
