package dev.onceguard.examples.live;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.onceguard.examples.live.Step.Status;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/** A thread that stops before each of its steps until it is released. */
final class Worker {

    private static final long LONGEST_STEP_MILLIS = 10_000;
    private static final long LOCK_WAIT_MILLIS = 500;

    private final String name;
    private final List<Step> timeline;
    private final Semaphore turns = new Semaphore(0);

    /** Open while the thread is held or has finished. */
    private volatile CountDownLatch stopped = new CountDownLatch(1);

    private volatile @Nullable Thread thread;
    private volatile @Nullable Step current;
    private volatile boolean finished;
    private volatile boolean holdsLocks;

    Worker(String name, List<Step> timeline) {
        this.name = name;
        this.timeline = timeline;
    }

    String name() {
        return name;
    }

    void start(Callable<String> job) {
        Thread started = new Thread(() -> run(job), "worker-" + name);
        started.setDaemon(true);
        thread = started;
        started.start();
    }

    private void run(Callable<String> job) {
        try {
            report(Status.ANSWER, job.call());
        } catch (Exception e) {
            report(Status.FAILED, String.valueOf(e.getMessage()));
        } finally {
            finished = true;
            stopped.countDown();
        }
    }

    @SuppressWarnings("ReferenceEquality") // Threads have no other equality.
    boolean isCurrentThread() {
        return Thread.currentThread() == thread;
    }

    /** Called by the worker's own thread, which stays here until its turn. */
    Step hold(String text, List<String> values) {
        Step step = new Step(name, text, values);
        current = step;
        stopped.countDown();
        turns.acquireUninterruptibly();
        timeline.add(step);
        return step;
    }

    void report(Status status, String result) {
        Step step = new Step(name, "", List.of());
        step.end(status, result);
        timeline.add(step);
    }

    void setHoldsLocks(boolean holdsLocks) {
        this.holdsLocks = holdsLocks;
    }

    boolean isHeld() {
        return stopped.getCount() == 0 && !finished;
    }

    boolean isFinished() {
        return finished;
    }

    void release() {
        stopped = new CountDownLatch(1);
        turns.release();
    }

    /** Gives up early only where the rival has an uncommitted write, so a slow database does not change the order. */
    void awaitStop(Worker rival) throws InterruptedException {
        boolean mayBeBlocked = rival.holdsLocks;
        boolean hasStopped = stopped.await(mayBeBlocked ? LOCK_WAIT_MILLIS : LONGEST_STEP_MILLIS, MILLISECONDS);
        Step step = current;
        if (!hasStopped && mayBeBlocked && step != null) {
            step.markWaiting();
        }
    }

    void releaseForGood() {
        turns.release(Short.MAX_VALUE);
    }

    void join() throws InterruptedException {
        Thread started = thread;
        if (started != null) {
            started.join(LONGEST_STEP_MILLIS);
        }
    }
}
