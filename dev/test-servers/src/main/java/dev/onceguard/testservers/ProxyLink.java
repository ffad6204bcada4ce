package dev.onceguard.testservers;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One client's connection through a {@link TcpProxy}. When either side ends, both do. */
final class ProxyLink {
    enum Fate {
        REQUEST_DROPPED,
        REPLY_DROPPED,
        SILENCE
    }

    record Doom(String requestText, Fate fate) {}

    private static final int BUFFER_BYTES = 16 * 1024;
    private static final int CONNECT_MILLIS = 10_000;

    private final Socket client;
    private final Socket server = new Socket();
    private final AtomicReference<@Nullable Doom> doomedRequest;
    private final Supplier<Duration> delay;
    private final Consumer<ProxyLink> onClose;
    private String unmatchedTail = "";
    private volatile boolean dropReply;
    private volatile boolean silent;

    ProxyLink(
            Socket client,
            AtomicReference<@Nullable Doom> doomedRequest,
            Supplier<Duration> delay,
            Consumer<ProxyLink> onClose) {
        this.delay = delay;
        this.client = client;
        this.doomedRequest = doomedRequest;
        this.onClose = onClose;
    }

    void relayTo(InetSocketAddress target) {
        try {
            server.connect(target, CONNECT_MILLIS);
            server.setTcpNoDelay(true);
            client.setTcpNoDelay(true);
            Daemon.start("proxy-replies", this::relayReplies);
            byte[] buffer = new byte[BUFFER_BYTES];
            int length;
            while ((length = client.getInputStream().read(buffer)) >= 0) {
                // Before the request is passed on, or the reply could get through first.
                Doom doom = doomOf(buffer, length);
                if (doom != null && doom.fate() == Fate.SILENCE) {
                    silent = true;
                    client.getInputStream().transferTo(OutputStream.nullOutputStream());
                }
                if (doom != null && doom.fate() != Fate.REPLY_DROPPED) {
                    return;
                }
                if (doom != null) {
                    dropReply = true;
                }
                LockSupport.parkNanos(delay.get().toNanos());
                server.getOutputStream().write(buffer, 0, length);
            }
        } catch (IOException e) {
            // One side hung up, and closing tells the other.
        } finally {
            close();
        }
    }

    private void relayReplies() {
        try {
            byte[] buffer = new byte[BUFFER_BYTES];
            int length;
            while ((length = server.getInputStream().read(buffer)) >= 0 && !dropReply) {
                client.getOutputStream().write(buffer, 0, length);
            }
        } catch (IOException e) {
            // One side hung up, and closing tells the other.
        } finally {
            close();
        }
    }

    private @Nullable Doom doomOf(byte[] request, int length) {
        Doom doom = doomedRequest.get();
        if (doom == null) {
            unmatchedTail = "";
            return null;
        }
        String text = doom.requestText();
        // The text may be split over two reads.
        String seen = unmatchedTail + new String(request, 0, length, ISO_8859_1);
        unmatchedTail = seen.substring(Math.max(0, seen.length() - text.length() + 1));
        return seen.contains(text) && doomedRequest.compareAndSet(doom, null) ? doom : null;
    }

    boolean isSilent() {
        return silent;
    }

    void close() {
        try (client;
                server) {
            onClose.accept(this);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
