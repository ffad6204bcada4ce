package dev.onceguard.internal.concurrent;

/** Work that recurs. It runs on one thread at a time, may run early, and runs again whatever it throws. */
public interface Job {

    /** Has the job run. */
    interface Alarm {
        void ringBy(long time);
    }

    /** Returns the time by which it has to run again. */
    long run();

    /** An idle job is not run, and holds no thread, until its alarm is set. It must not throw, or allocate. */
    boolean isIdle();
}
