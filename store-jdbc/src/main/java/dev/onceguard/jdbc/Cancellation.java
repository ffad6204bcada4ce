package dev.onceguard.jdbc;

import dev.onceguard.jdbc.internal.Undo;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** Lets other threads cancel whichever statement is running on a connection, for as long as that is borrowed. */
final class Cancellation implements Undo {

    private final ReentrantLock cancelling = new ReentrantLock();
    private volatile @Nullable Statement latest;
    private volatile long cancelledAt = System.nanoTime();

    /** Returns the connection, with its statements watched. */
    Connection watch(Connection connection) {
        return (Connection) Proxy.newProxyInstance(
                Connection.class.getClassLoader(), new Class<?>[] {Connection.class}, (proxy, method, args) -> {
                    try {
                        Object result = method.invoke(connection, args);
                        if (result instanceof Statement statement) {
                            latest = statement;
                        }
                        return result;
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                });
    }

    /** A driver opens a connection for this, so one caller does it for all who ask at about the same time. */
    void cancel() {
        if (!cancelling.tryLock()) {
            return;
        }
        try {
            Statement statement = latest;
            if (statement != null && System.nanoTime() - cancelledAt > TimeUnit.MILLISECONDS.toNanos(50)) {
                statement.cancel();
                cancelledAt = System.nanoTime();
            }
        } catch (SQLException | RuntimeException e) {
            // The statement has ended, or goes on until the database's own lock timeout. Its callers try again.
        } finally {
            cancelling.unlock();
        }
    }

    /** Waits for a cancellation under way, which could otherwise hit the connection's next borrower. */
    @Override
    public void close() {
        cancelling.lock();
        try {
            latest = null;
        } finally {
            cancelling.unlock();
        }
    }
}
