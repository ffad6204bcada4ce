package dev.onceguard.redis.internal.client;

/** One server. */
public interface Node {

    /**
     * Borrows a connection, or throws at the deadline. No {@link Priority} waits behind another, and only callers may be
     * refused because the application holds every connection.
     */
    Session open(Deadline deadline);
}
