package dev.onceguard;

import static java.lang.System.Logger.Level.ERROR;

import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** The guard's own threads. They are daemons and exit when idle, so a guard needs no closing. */
final class Background {

    private static final AtomicInteger THREADS_MADE = new AtomicInteger();

    static final Executor EXECUTOR = new ThreadPoolExecutor(
            0, Integer.MAX_VALUE, 500, TimeUnit.MILLISECONDS, new SynchronousQueue<>(), Background::newThread);

    private Background() {}

    /** Returns false if the JVM can start no more threads. */
    static boolean tryExecute(Runnable task) {
        try {
            EXECUTOR.execute(task);
            return true;
        } catch (OutOfMemoryError e) {
            Log.write(ERROR, "No thread could be started, so leases may run out", e);
            return false;
        }
    }

    private static Thread newThread(Runnable task) {
        // The thread serves every caller, so it inherits no thread-local value from the one that happens to start it.
        Thread thread = new Thread(null, task, "onceguard-" + THREADS_MADE.incrementAndGet(), 0, false);
        thread.setDaemon(true);
        return thread;
    }
}
