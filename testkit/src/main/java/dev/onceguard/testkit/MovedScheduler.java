package dev.onceguard.testkit;

import dev.onceguard.internal.concurrent.Job;
import dev.onceguard.internal.runtime.LeaseKeeper;
import dev.onceguard.internal.runtime.Scheduler;
import java.util.concurrent.atomic.AtomicLong;

/** The system's time and threads, ahead by as much as a test has moved its clock. It renews no lease. */
final class MovedScheduler implements Scheduler {

    final AtomicLong moved = new AtomicLong();
    private final Scheduler system = Scheduler.system();

    @Override
    public long now() {
        return system.now() + moved.get();
    }

    @Override
    public void sleep(long nanos) throws InterruptedException {
        system.sleep(nanos);
    }

    @Override
    public Job.Alarm alarmFor(Job job) {
        if (job instanceof LeaseKeeper) {
            return time -> {};
        }
        Job.Alarm alarm = system.alarmFor(new Job() {
            @Override
            public long run() {
                return job.run() - moved.get();
            }

            @Override
            public boolean isIdle() {
                return job.isIdle();
            }
        });
        return time -> alarm.ringBy(time - moved.get());
    }

    @Override
    public boolean tryStart(Runnable upkeep) {
        return system.tryStart(upkeep);
    }

    @Override
    public void resume(Runnable call) {
        system.resume(call);
    }

    @Override
    public Runnable atExit(Runnable task) {
        return () -> {};
    }
}
