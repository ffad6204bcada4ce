package dev.onceguard.redis;

import static java.lang.System.Logger.Level.DEBUG;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Connection;
import redis.clients.jedis.args.Rawable;
import redis.clients.jedis.exceptions.JedisConnectionException;

/** Ends every read and write on a connection whose server has gone silent. */
final class TimedLoan implements Loan {

    /** Leaves time before the {@link Deadline} to send the call again. */
    private static final int LONGEST_SILENCE_MILLIS = 4000;

    /** A socket's buffer takes this much whether or not the server reads, so ordinary calls need no timer. */
    private static final int NEVER_BLOCKS = 8 * 1024;

    private static final int SLOWEST_BYTES_PER_MILLI = 1024;
    private static final ScheduledThreadPoolExecutor TIMER = newTimer();

    private final Connection connection;
    private final Consumer<Boolean> giveBack;
    private final int usualTimeout;
    private long silenceMillis = LONGEST_SILENCE_MILLIS;
    private long unsent;
    private @Nullable ScheduledFuture<?> cutOff;

    TimedLoan(Connection connection, Consumer<Boolean> giveBack) {
        this.connection = connection;
        this.giveBack = giveBack;
        this.usualTimeout = connection.getSoTimeout();
    }

    /** A socket's timeout covers only reads. A write to a server that hangs ends when another thread closes the socket. */
    @Override
    public void beforeWriting(CommandArguments command) {
        for (Rawable argument : command) {
            unsent += argument.getRaw().length;
        }
        if (unsent > NEVER_BLOCKS && cutOff == null) {
            long bytes = Math.max(unsent, SizeLimit.ALWAYS_TAKEN);
            cutOff = TIMER.schedule(this::disconnect, timeout() + bytes / SLOWEST_BYTES_PER_MILLI, MILLISECONDS);
        }
    }

    @Override
    public void beforeReading() {
        if (cutOff != null) {
            // Only flushes. Replies may be large, and take as long as they keep coming.
            connection.getMany(0);
            stopTimer();
        }
        unsent = 0;
        setTimeout(timeout());
    }

    @Override
    public void allowSilence(Duration span) {
        silenceMillis = LONGEST_SILENCE_MILLIS + span.toMillis();
    }

    @Override
    public void end() {
        try {
            stopTimer();
            setTimeout(usualTimeout);
        } catch (JedisConnectionException closed) {
            // The connection is now marked as broken.
        } finally {
            giveBack.accept(!connection.isBroken());
        }
    }

    /** A shorter timeout of the application's stays. */
    private int timeout() {
        return (int) (usualTimeout > 0 ? Math.min(usualTimeout, silenceMillis) : silenceMillis);
    }

    private void setTimeout(int millis) {
        if (connection.getSoTimeout() != millis) {
            connection.setSoTimeout(millis);
        }
    }

    /** Cancelling does not stop a task that has begun, which must not close the connection under its next borrower. */
    private void stopTimer() {
        if (cutOff != null) {
            cutOff.cancel(false);
            if (cutOff.getDelay(NANOSECONDS) <= 0) {
                connection.setBroken();
            }
        }
        cutOff = null;
    }

    private void disconnect() {
        try {
            connection.forceDisconnect();
        } catch (IOException e) {
            Log.write(DEBUG, "A silent connection did not close cleanly", e);
        }
    }

    private static ScheduledThreadPoolExecutor newTimer() {
        ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(1, Errands::newThread);
        timer.setRemoveOnCancelPolicy(true);
        timer.setKeepAliveTime(500, MILLISECONDS);
        timer.allowCoreThreadTimeOut(true);
        return timer;
    }
}
