package dev.onceguard.benchmarks.webflux;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;

/** Sends one request on each of many connections before it reads any answer, and prints how many were right. */
public final class Clients {

    private static final int TIMEOUT_MILLIS = 60_000;

    private Clients() {}

    /** Takes the port, the number of requests, and what their keys begin with. */
    public static void main(String[] args) throws IOException {
        List<Socket> sockets = new ArrayList<>();
        for (int i = 0; i < Integer.parseInt(args[1]); i++) {
            sockets.add(new Socket(InetAddress.getLoopbackAddress(), Integer.parseInt(args[0])));
        }
        long start = System.nanoTime();
        for (int i = 0; i < sockets.size(); i++) {
            sockets.get(i).getOutputStream().write(request(args[2] + i).getBytes(US_ASCII));
        }
        int right = 0;
        int replayed = 0;
        for (int i = 0; i < sockets.size(); i++) {
            try (Socket socket = sockets.get(i)) {
                socket.setSoTimeout(TIMEOUT_MILLIS);
                String answer = new String(socket.getInputStream().readAllBytes(), US_ASCII);
                right += answer.startsWith("HTTP/1.1 200") && answer.endsWith("paid " + args[2] + i) ? 1 : 0;
                replayed += answer.contains("Idempotent-Replayed: true") ? 1 : 0;
            }
        }
        System.out.printf("done %d %d %d%n", right, replayed, (System.nanoTime() - start) / 1_000_000);
    }

    private static String request(String key) {
        return "POST /payments HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nIdempotency-Key: " + key
                + "\r\nContent-Type: application/json\r\nContent-Length: 14\r\n\r\n{\"amount\":450}";
    }
}
