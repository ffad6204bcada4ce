package dev.onceguard.jdbc;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.onceguard.testservers.TcpProxy;
import dev.onceguard.testservers.TestDatabase;
import dev.onceguard.testservers.Threads;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;

/** A relay whose silent connections are not even read, as when a host vanishes. A {@link TcpProxy} goes on reading. */
final class BlackHole implements AutoCloseable {

    /** As on a real network. Loopback's are megabytes. */
    private static final int BUFFER = 65_536;

    private final ServerSocket listener = new ServerSocket();
    private final List<Socket> sockets = new CopyOnWriteArrayList<>();
    private final AtomicInteger outages = new AtomicInteger();
    private final AtomicReference<String> doomedText = new AtomicReference<>();
    private final TestDatabase database;
    private volatile boolean swallowsNewConnections;

    BlackHole(TestDatabase database) throws IOException {
        this.database = database;
        listener.setReceiveBufferSize(BUFFER);
        listener.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        var unused = Threads.start(() -> {
            while (true) {
                admit(listener.accept());
            }
        });
    }

    String url() {
        String url = database.url().replace(":" + database.address().getPort(), ":" + listener.getLocalPort());
        return url + (url.contains("postgresql") ? "&sendBufferSize=" : "&tcpSndBuf=") + BUFFER;
    }

    /** No connection that exists, or is made meanwhile, will ever answer again. */
    void open() {
        swallowsNewConnections = true;
        outages.incrementAndGet();
    }

    void letNewConnectionsPass() {
        swallowsNewConnections = false;
    }

    /** Silences the next connection that sends this text. */
    void swallowFrom(String text) {
        doomedText.set(text);
    }

    private void admit(Socket client) throws IOException {
        sockets.add(client);
        int era = outages.get();
        if (!swallowsNewConnections) {
            Socket server = new Socket(
                    database.address().getAddress(), database.address().getPort());
            sockets.add(server);
            var unused = Threads.start(() -> relay(client, server, era));
            var unusedToo = Threads.start(() -> relay(server, client, era));
        }
    }

    private Void relay(Socket from, Socket to, int era) throws IOException {
        byte[] buffer = new byte[BUFFER];
        to.setTcpNoDelay(true);
        for (int read; (read = from.getInputStream().read(buffer)) >= 0 && outages.get() == era; ) {
            String text = doomedText.get();
            if (text != null
                    && new String(buffer, 0, read, ISO_8859_1).contains(text)
                    && doomedText.compareAndSet(text, null)) {
                break;
            }
            to.getOutputStream().write(buffer, 0, read);
        }
        return null;
    }

    @Override
    public void close() throws IOException {
        listener.close();
        for (Socket socket : sockets) {
            socket.close();
        }
    }
}
