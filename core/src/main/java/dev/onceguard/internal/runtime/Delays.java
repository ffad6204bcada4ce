package dev.onceguard.internal.runtime;

import dev.onceguard.internal.concurrent.Job;
import java.util.Queue;
import java.util.concurrent.PriorityBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Resumes calls after a pause. The JDK's delayed executor would do, but its thread lives, with its class loader, for ever. */
public final class Delays implements Job {

    private record Delayed(long dueAt, Runnable call) {}

    private final Scheduler scheduler;
    private final Job.Alarm alarm;
    private final Queue<Delayed> queue =
            new PriorityBlockingQueue<>(11, (one, other) -> Long.signum(one.dueAt() - other.dueAt()));

    /** Taken from the queue, and kept here until the scheduler has it, so that a failure does not lose it. */
    private volatile @Nullable Delayed taken;

    Delays(Scheduler scheduler) {
        this.scheduler = scheduler;
        this.alarm = scheduler.alarmFor(this);
    }

    void add(long pause, Runnable call) {
        long dueAt = scheduler.now() + pause;
        queue.add(new Delayed(dueAt, call));
        alarm.ringBy(dueAt);
    }

    @Override
    public long run() {
        while (true) {
            Delayed due = taken;
            if (due != null) {
                scheduler.resume(due.call());
                taken = null;
            }
            Delayed first = queue.peek();
            long now = scheduler.now();
            if (first == null || first.dueAt() - now > 0) {
                return first == null ? now + TimeUnit.DAYS.toNanos(1) : first.dueAt();
            }
            taken = queue.poll();
        }
    }

    @Override
    public boolean isIdle() {
        return taken == null && queue.isEmpty();
    }
}
