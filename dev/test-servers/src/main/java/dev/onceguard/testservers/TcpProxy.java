package dev.onceguard.testservers;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A loopback proxy that fails on demand, as a network does. */
public final class TcpProxy implements AutoCloseable {
    private final InetSocketAddress target;
    private final ServerSocket listener;
    private final Set<ProxyLink> links = ConcurrentHashMap.newKeySet();
    private final AtomicReference<ProxyLink.@Nullable Doom> doomedRequest = new AtomicReference<>();
    private volatile Duration delay = Duration.ZERO;
    private boolean cut;

    private TcpProxy(InetSocketAddress target) throws IOException {
        this.target = target;
        this.listener = new ServerSocket(0, 500, InetAddress.getLoopbackAddress());
    }

    /** Starts a proxy to the target on a free port. */
    public static TcpProxy to(InetSocketAddress target) {
        try {
            TcpProxy proxy = new TcpProxy(target);
            Daemon.start("proxy-accept", proxy::acceptUntilClosed);
            return proxy;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The loopback port that clients connect to. */
    public int port() {
        return listener.getLocalPort();
    }

    /** Drops every connection, and hangs up on new ones. The port stays bound, so that nothing else can take it. */
    public synchronized void cut() {
        cut = true;
        links.forEach(ProxyLink::close);
    }

    /** Holds each request back for this long, which adds as much to every round trip. */
    public void delayRequests(Duration delay) {
        this.delay = delay;
    }

    /** Lets new connections through again. */
    public synchronized void restore() {
        cut = false;
    }

    /**
     * Loses one reply: the next request that contains this ASCII text reaches the server, and its connection is closed
     * when the reply comes.
     */
    public void dropReplyTo(String requestText) {
        doom(requestText, ProxyLink.Fate.REPLY_DROPPED);
    }

    /** Closes the connection of the next request that contains this ASCII text, in place of passing it on. */
    public void dropRequest(String requestText) {
        doom(requestText, ProxyLink.Fate.REQUEST_DROPPED);
    }

    /** Swallows the next request that contains this ASCII text, and all after it on that connection, which stays open. */
    public void silenceRequest(String requestText) {
        doom(requestText, ProxyLink.Fate.SILENCE);
    }

    /** Whether a request to be dropped, or to lose its reply, has yet to come. */
    public boolean isWaitingToDrop() {
        return doomedRequest.get() != null;
    }

    /** Whether a silenced connection is still open, so that its client has not given up on it. */
    public boolean hasSilentConnection() {
        return links.stream().anyMatch(ProxyLink::isSilent);
    }

    private void doom(String requestText, ProxyLink.Fate fate) {
        if (requestText.isEmpty() || requestText.chars().anyMatch(c -> c > 127)) {
            throw new IllegalArgumentException("The text must be ASCII and not empty, but was: " + requestText);
        }
        doomedRequest.set(new ProxyLink.Doom(requestText, fate));
    }

    @Override
    public void close() {
        cut();
        try {
            listener.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void acceptUntilClosed() {
        try {
            while (true) {
                admit(new ProxyLink(listener.accept(), doomedRequest, () -> delay, links::remove));
            }
        } catch (IOException e) {
            if (!listener.isClosed()) {
                throw new UncheckedIOException(e);
            }
        }
    }

    private synchronized void admit(ProxyLink link) {
        if (cut) {
            link.close();
        } else {
            links.add(link);
            Daemon.start("proxy-requests", () -> link.relayTo(target));
        }
    }
}
