package dev.onceguard.internal.concurrent;

import static java.lang.System.Logger.Level.WARNING;

import dev.onceguard.internal.Log;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Runs a job on a thread of its own until the job is idle.
 *
 * <p>The loop allocates nothing, so a full heap cannot end it, as it can a thread of the JDK's executors. It naps briefly, so
 * that an alarm for much later, as nearly every lease sets, costs its caller two reads.
 */
public final class ThreadAlarm implements Job.Alarm {

    private static final long LONGEST_NAP = TimeUnit.MILLISECONDS.toNanos(500);
    private static final long NAP_AFTER_FAILURE = TimeUnit.MILLISECONDS.toNanos(50);

    private final Job job;
    private final ThreadFactory threads;
    private final AtomicBoolean running = new AtomicBoolean();
    private volatile @Nullable Thread thread;
    private volatile long wakeAt;

    public ThreadAlarm(Job job, ThreadFactory threads) {
        this.job = job;
        this.threads = threads;
    }

    @Override
    public void ringBy(long time) {
        if (!running.get() && running.compareAndSet(false, true)) {
            try {
                threads.newThread(this::loop).start();
            } catch (Throwable e) {
                running.set(false);
                throw e;
            }
        } else if (time - wakeAt < 0) {
            LockSupport.unpark(thread);
        }
    }

    private void loop() {
        thread = Thread.currentThread();
        boolean stopped = false;
        while (!stopped) {
            try {
                // Published before the job runs, so that an alarm which the job misses unparks this thread.
                long latest = System.nanoTime() + LONGEST_NAP;
                wakeAt = latest;
                long next = job.run();
                wakeAt = next - latest < 0 ? next : latest;
                Thread.interrupted(); // An interrupted thread would never park.
                LockSupport.parkNanos(wakeAt - System.nanoTime());
                stopped = job.isIdle() && stop();
            } catch (Throwable e) {
                recoverFrom(e);
                stopped = job.isIdle() && stop();
            }
        }
    }

    /** An alarm that is set just before the flag is cleared starts no thread, so this one has to look again. */
    private boolean stop() {
        running.set(false);
        return job.isIdle() || !running.compareAndSet(false, true);
    }

    private static void recoverFrom(Throwable failure) {
        try {
            LockSupport.parkNanos(NAP_AFTER_FAILURE);
            Log.write(WARNING, "Background work failed, and goes on", failure);
        } catch (Throwable also) {
            // Even a log line may be too much for the heap.
        }
    }
}
