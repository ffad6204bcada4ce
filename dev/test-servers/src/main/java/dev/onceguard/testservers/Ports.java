package dev.onceguard.testservers;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;

/** Ports on loopback for servers that must be told theirs. */
public final class Ports {

    private Ports() {}

    /**
     * Returns a free port, and leaves a closed connection lingering on it. For a minute Linux then gives it to no process
     * that asks for any port, while a server can still bind it by its number.
     */
    public static int reserve() {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        try (ServerSocket listener = new ServerSocket(0, 1, loopback);
                Socket client = new Socket(loopback, listener.getLocalPort())) {
            listener.accept().close();
            return client.getPort();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
