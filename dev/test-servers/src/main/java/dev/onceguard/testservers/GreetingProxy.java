package dev.onceguard.testservers;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A loopback proxy before MySQL or MariaDB that gives a version of its own, as ProxySQL does: in its greeting, and in
 * answer to a bare {@code SELECT VERSION()} or {@code SELECT @@version}.
 */
public final class GreetingProxy implements AutoCloseable {
    private static final Pattern BARE_QUESTION =
            Pattern.compile("(?i)^(\\x03(?:\\x00\\x01)?)SELECT (?:VERSION\\(\\)|@@version)$");

    private final TestDatabase database;
    private final String version;
    private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private final Set<Socket> clients = ConcurrentHashMap.newKeySet();

    private GreetingProxy(TestDatabase database, String version) throws IOException {
        this.database = database;
        this.version = version;
    }

    /** Starts a proxy to the database's server on a free port. */
    public static GreetingProxy before(TestDatabase database, String version) {
        try {
            GreetingProxy proxy = new GreetingProxy(database, version);
            Daemon.start("greeting-accept", proxy::acceptUntilClosed);
            return proxy;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The JDBC URL through it. TLS is off, so that the proxy can read requests. */
    public String url() {
        return JdbcUrl.parse(database.url("sslMode=DISABLED&allowPublicKeyRetrieval=true"))
                .withLoopbackPort(listener.getLocalPort())
                .text();
    }

    @Override
    public void close() {
        try (listener) {
            for (Socket client : clients) {
                client.close();
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void acceptUntilClosed() {
        try {
            while (true) {
                Socket client = listener.accept();
                clients.add(client);
                Daemon.start("greeting-replies", () -> serve(client));
            }
        } catch (IOException e) {
            if (!listener.isClosed()) {
                throw new UncheckedIOException(e);
            }
        }
    }

    private void serve(Socket client) {
        try (client;
                Socket server = new Socket()) {
            server.connect(database.address());
            server.setTcpNoDelay(true);
            client.setTcpNoDelay(true);
            // A greeting is the protocol's number, the version up to a zero byte, and the rest.
            passPacket(server, client, hello -> hello.charAt(0) + version + hello.substring(hello.indexOf(0)));
            Daemon.start("greeting-requests", () -> relayRequests(client, server));
            server.getInputStream().transferTo(client.getOutputStream());
        } catch (IOException e) {
            // One side hung up, and closing tells the other.
        } finally {
            clients.remove(client);
        }
    }

    private void relayRequests(Socket client, Socket server) {
        String ownAnswer = "$1SELECT '" + Matcher.quoteReplacement(version) + "'";
        try (server) {
            while (true) {
                passPacket(
                        client,
                        server,
                        request -> BARE_QUESTION.matcher(request).replaceFirst(ownAnswer));
            }
        } catch (IOException e) {
            // One side hung up, and closing tells the other.
        }
    }

    /** A packet is three bytes of length, the lowest first, a sequence number, and the payload. */
    private static void passPacket(Socket from, Socket to, UnaryOperator<String> edit) throws IOException {
        DataInputStream in = new DataInputStream(from.getInputStream());
        int header = Integer.reverseBytes(in.readInt());
        byte[] payload = new byte[header & 0xFFFFFF];
        in.readFully(payload);
        byte[] edited = edit.apply(new String(payload, ISO_8859_1)).getBytes(ISO_8859_1);
        to.getOutputStream()
                .write(ByteBuffer.allocate(4 + edited.length)
                        .putInt(Integer.reverseBytes((header & 0xFF000000) | edited.length))
                        .put(edited)
                        .array());
    }
}
