package dev.onceguard.lettuce.internal;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.onceguard.redis.internal.client.Deadline;
import io.lettuce.core.RedisConnectionException;
import io.lettuce.core.RedisException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The connections to one server. It opens one only for a borrower who finds none idle, so {@link PooledNode} bounds their number.
 *
 * <p>An attempt to connect cannot be cancelled, and at a server that hangs it lasts for the client's timeout, a minute by
 * default. So attempts run on other threads and one at a time, except that a slow one is overtaken by the next, which may find
 * that the address leads to a new primary.
 */
final class ConnectionPool {

    private static final long NANOS_BEFORE_OVERTAKING = SECONDS.toNanos(2);

    /** Enough to keep overtaking until the first of them reaches the default timeout. */
    private static final int MOST_ATTEMPTS = 32;

    /** After longer, a firewall may have forgotten the connection without telling either end. */
    private static final long LONGEST_IDLE_NANOS = MINUTES.toNanos(1);

    private record Idle(Connection connection, long since) {}

    private static final class Attempt {
        final long startedAt = System.nanoTime();

        @Nullable
        Throwable failure;
    }

    private final Supplier<Connection> connect;
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition changed = lock.newCondition();

    /** The latest first, so that those which a burst left behind grow old. */
    private final Deque<Idle> idle = new ArrayDeque<>();

    private int lent;
    private int attempts;
    private @Nullable Attempt latest;
    private boolean retired;

    ConnectionPool(Supplier<Connection> connect) {
        this.connect = connect;
    }

    /** Takes whichever comes first, a new connection or one that is given back. */
    Connection borrow() {
        lock.lock();
        try {
            Connection connection = takeIdle();
            connection = connection != null ? connection : awaitConnection();
            lent++;
            return connection;
        } finally {
            lock.unlock();
        }
    }

    void giveBack(Connection connection) {
        lock.lock();
        try {
            lent--;
            offer(connection);
        } finally {
            lock.unlock();
        }
    }

    /** Closes the idle connections. */
    void clear() {
        lock.lock();
        try {
            idle.forEach(each -> each.connection().close());
            idle.clear();
        } finally {
            lock.unlock();
        }
    }

    /** Keeps no connection from now on, but still serves the calls that are on their way here. */
    void retire() {
        lock.lock();
        try {
            retired = true;
            clear();
        } finally {
            lock.unlock();
        }
    }

    private @Nullable Connection takeIdle() {
        while (!idle.isEmpty() && System.nanoTime() - idle.getLast().since() > LONGEST_IDLE_NANOS) {
            idle.removeLast().connection().close();
        }
        while (!idle.isEmpty()) {
            Connection connection = idle.removeFirst().connection();
            if (connection.isOpen()) {
                return connection;
            }
            connection.close();
        }
        return null;
    }

    private Connection awaitConnection() {
        long end = System.nanoTime() + Deadline.LONGEST_SILENCE.toNanos();
        boolean interrupted = false;
        try {
            Attempt awaited = null;
            Connection connection = null;
            while (connection == null) {
                Throwable failure = awaited == null ? null : awaited.failure;
                long left = end - System.nanoTime();
                // A server that takes no more clients still serves those that it has, so one of them is worth waiting
                // for.
                if (left <= 0 || (failure != null && lent == 0)) {
                    throw notConnected(failure);
                }
                awaited = failure == null ? attempt() : awaited;
                try {
                    changed.awaitNanos(Math.min(left, NANOS_BEFORE_OVERTAKING));
                } catch (InterruptedException e) {
                    // As with a reply: the thread may have a result to record.
                    interrupted = true;
                }
                connection = takeIdle();
            }
            return connection;
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private @Nullable Attempt attempt() {
        boolean due = latest == null || System.nanoTime() - latest.startedAt >= NANOS_BEFORE_OVERTAKING;
        if (due && attempts < MOST_ATTEMPTS) {
            Attempt attempt = new Attempt();
            LettuceClient.THREADS.newThread(() -> run(attempt)).start();
            attempts++;
            latest = attempt;
        }
        return latest;
    }

    private void run(Attempt attempt) {
        Connection connection = null;
        Throwable failure = null;
        try {
            connection = connect.get();
        } catch (Throwable e) {
            failure = e;
        }
        lock.lock();
        try {
            attempts--;
            attempt.failure = failure;
            latest = attempt.equals(latest) ? null : latest;
            if (connection != null) {
                offer(connection);
            }
            changed.signalAll();
        } finally {
            lock.unlock();
        }
    }

    private void offer(Connection connection) {
        boolean wanted = !retired || lock.hasWaiters(changed);
        // An attempt that was overtaken may bring one too many.
        if (connection.isOpen() && wanted && lent + idle.size() < PooledNode.MOST_CONNECTIONS) {
            idle.addFirst(new Idle(connection, System.nanoTime()));
            changed.signal();
        } else {
            connection.close();
            changed.signalAll();
        }
    }

    /** A new exception for each borrower, since callers add to what they catch. */
    private static RedisException notConnected(@Nullable Throwable failure) {
        if (failure == null) {
            return new RedisConnectionException(
                    "No connection to Redis opened within " + Deadline.LONGEST_SILENCE.toMillis() + " ms");
        }
        // Lettuce's own message names only the address, also for a wrong password.
        String message = "Could not connect to Redis: " + requireNonNullElse(failure.getCause(), failure);
        return failure instanceof RedisException
                ? new RedisConnectionException(message, failure)
                : new RedisException(message, failure);
    }
}
