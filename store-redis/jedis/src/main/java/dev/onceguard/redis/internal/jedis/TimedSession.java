package dev.onceguard.redis.internal.jedis;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.onceguard.internal.concurrent.DaemonThreads;
import dev.onceguard.redis.internal.client.Command;
import dev.onceguard.redis.internal.client.Deadline;
import dev.onceguard.redis.internal.client.Session;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.function.Consumer;
import redis.clients.jedis.Connection;
import redis.clients.jedis.exceptions.JedisConnectionException;

/** A borrowed connection, on which every read and write ends once the server has gone silent. */
final class TimedSession implements Session {

    /** A socket's buffer takes this much whether or not the server reads, so ordinary calls need no timer. */
    private static final int NEVER_BLOCKS = 8 * 1024;

    private static final int SLOWEST_BYTES_PER_MILLI = 1024;
    private static final long SMALLEST_TIMED_WRITE = 1024 * 1024;
    private static final ScheduledThreadPoolExecutor TIMER = newTimer();

    private final Connection connection;
    private final Consumer<Boolean> giveBack;
    private final int usualTimeout;

    /** At the end, {@code giveBack} is told whether the connection still works. */
    TimedSession(Connection connection, Consumer<Boolean> giveBack) {
        this.connection = connection;
        this.giveBack = giveBack;
        this.usualTimeout = connection.getSoTimeout();
    }

    @Override
    public List<Object> send(List<Command> commands, Duration mayBlock) {
        long silence = Deadline.LONGEST_SILENCE.plus(mayBlock).toMillis();
        // A shorter timeout of the application's stays.
        int timeout = (int) (usualTimeout > 0 ? Math.min(usualTimeout, silence) : silence);
        try {
            write(commands, timeout);
            // Replies may be large, and take as long as they keep coming.
            setTimeout(timeout);
            List<Object> replies = connection.getMany(commands.size());
            return replies.stream().map(JedisClient::flat).toList();
        } catch (Throwable e) {
            // The next borrower would read the replies that are still due.
            discard();
            throw e;
        }
    }

    @Override
    public void discard() {
        connection.setBroken();
    }

    @Override
    public void close() {
        try {
            setTimeout(usualTimeout);
        } catch (JedisConnectionException closed) {
            // The connection is now marked as broken.
        } finally {
            giveBack.accept(!connection.isBroken());
        }
    }

    /** A socket's timeout covers only reads. A write to a server that hangs ends when another thread closes the socket. */
    private void write(List<Command> commands, int timeout) {
        long bytes = 0;
        for (Command command : commands) {
            bytes += command.words().stream().mapToLong(word -> word.length).sum();
        }
        long millis = timeout + Math.max(bytes, SMALLEST_TIMED_WRITE) / SLOWEST_BYTES_PER_MILLI;
        ScheduledFuture<?> cutOff =
                bytes > NEVER_BLOCKS ? TIMER.schedule(this::disconnect, millis, MILLISECONDS) : null;
        try {
            commands.forEach(command -> connection.sendCommand(JedisClient.arguments(command)));
            connection.getMany(0); // Only flushes.
        } finally {
            // Cancelling does not stop a task that has begun, which must not disconnect the next borrower.
            if (cutOff != null && (!cutOff.cancel(false) || cutOff.getDelay(NANOSECONDS) <= 0)) {
                discard();
            }
        }
    }

    private void setTimeout(int millis) {
        if (connection.getSoTimeout() != millis) {
            connection.setSoTimeout(millis);
        }
    }

    private boolean disconnect() throws IOException {
        JedisVersions.closeSocket(connection);
        return true;
    }

    private static ScheduledThreadPoolExecutor newTimer() {
        ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(1, new DaemonThreads("onceguard-redis"));
        timer.setRemoveOnCancelPolicy(true);
        timer.setKeepAliveTime(DaemonThreads.IDLE_MILLIS, MILLISECONDS);
        timer.allowCoreThreadTimeOut(true);
        return timer;
    }
}
