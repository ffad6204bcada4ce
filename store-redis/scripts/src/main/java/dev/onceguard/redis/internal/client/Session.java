package dev.onceguard.redis.internal.client;

import java.time.Duration;
import java.util.List;

/**
 * One connection, which nobody else uses until it is closed. WAIT covers only its own connection's writes and holds up all
 * behind it, so this is never a connection that the application shares. It never reconnects, repeats a command or follows a
 * redirection by itself: what is asked on it has to be about the server that ran its scripts.
 */
public interface Session extends AutoCloseable {

    /**
     * Sends the commands in one round trip, and returns their replies in order: null, a Long, a byte[] or a list of
     * those, with a map as a flat list. An error reply is a RuntimeException in its place, whose message is the server's.
     * Throws a {@linkplain Client#isConnectionFailure connection failure} if the server stops reading, or is silent for
     * {@link Deadline#LONGEST_SILENCE} beyond the time for which it may block.
     */
    List<Object> send(List<Command> commands, Duration mayBlock);

    /** Keeps the connection from being lent again. Does not throw. */
    void discard();

    /** Gives the connection back, unless it has failed or replies are still due on it. Does not throw. */
    @Override
    void close();
}
