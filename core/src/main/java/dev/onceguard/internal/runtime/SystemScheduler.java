package dev.onceguard.internal.runtime;

import static java.lang.System.Logger.Level.ERROR;

import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** The JVM's clock, and daemon threads that exit when idle. So a guard needs no closing, and keeps no class loader alive. */
final class SystemScheduler implements Scheduler {

    static final SystemScheduler INSTANCE = new SystemScheduler();

    /** Each store takes at most a few, however it hangs. */
    private static final int MOST_UPKEEP_THREADS = 256;

    private static final long IDLE_MILLIS = 500;

    private final AtomicInteger threadsMade = new AtomicInteger();
    private final ThreadPoolExecutor upkeep = new ThreadPoolExecutor(
            0, MOST_UPKEEP_THREADS, IDLE_MILLIS, TimeUnit.MILLISECONDS, new SynchronousQueue<>(), this::newThread);

    private final CallThreads calls = new CallThreads(this::newThread, IDLE_MILLIS);

    private SystemScheduler() {}

    @Override
    public long now() {
        return System.nanoTime();
    }

    @Override
    public void sleep(long nanos) throws InterruptedException {
        TimeUnit.NANOSECONDS.sleep(nanos);
    }

    @Override
    public Alarm alarmFor(Job job) {
        return new ThreadAlarm(job, this::newThread);
    }

    @Override
    public boolean tryStart(Runnable task) {
        try {
            upkeep.execute(task);
            return true;
        } catch (RejectedExecutionException | OutOfMemoryError e) {
            return false;
        }
    }

    @Override
    public void resume(Runnable call) {
        calls.execute(call);
    }

    @Override
    public Runnable atExit(Runnable task) {
        Thread hook = newThread(task);
        try {
            Runtime.getRuntime().addShutdownHook(hook);
        } catch (IllegalStateException exiting) {
            Log.write(ERROR, "The JVM is exiting with results that are not recorded. A retry may run them again.");
        }
        return () -> {
            try {
                Runtime.getRuntime().removeShutdownHook(hook);
            } catch (IllegalStateException exiting) {
                // The hook finds nothing left to do.
            }
        };
    }

    private Thread newThread(Runnable task) {
        // The thread serves every caller, so it inherits no thread-local value from the one that happens to start it.
        Thread thread = new Thread(null, task, "onceguard-" + threadsMade.incrementAndGet(), 0, false);
        thread.setDaemon(true);
        return thread;
    }
}
