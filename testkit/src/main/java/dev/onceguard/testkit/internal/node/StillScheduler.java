package dev.onceguard.testkit.internal.node;

import dev.onceguard.internal.concurrent.Job;
import dev.onceguard.internal.runtime.Delays;
import dev.onceguard.internal.runtime.Scheduler;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;

/** Time that passes only when it is moved or waited for. Nothing happens in the background: no renewal, and no late result. */
public final class StillScheduler implements Scheduler {

    private final AtomicLong now = new AtomicLong();

    @Override
    public long now() {
        return now.get();
    }

    @Override
    public void sleep(long nanos) {
        now.addAndGet(nanos);
    }

    /** Only calls that wait go on, and their wait is over at once. */
    @Override
    public Job.Alarm alarmFor(Job job) {
        if (!(job instanceof Delays)) {
            return time -> {};
        }
        AtomicBoolean running = new AtomicBoolean();
        return time -> {
            if (running.compareAndSet(false, true)) {
                try {
                    for (long next = time; !job.isIdle(); next = job.run()) {
                        now.accumulateAndGet(next, Math::max);
                    }
                } finally {
                    running.set(false);
                }
            }
        };
    }

    @Override
    public boolean tryStart(Runnable upkeep) {
        return false;
    }

    @Override
    public void resume(Runnable call) {
        call.run();
    }

    @Override
    public Runnable atExit(Runnable task) {
        return () -> {};
    }
}
