package dev.onceguard.testservers;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;

/** Runs a test's tasks on threads of their own. */
public final class Threads {

    /** One thread's part in a race. */
    public interface Task<T> {
        /** Gets the thread's number, from 0. */
        T run(int thread) throws Exception;
    }

    private Threads() {}

    /** Starts a daemon thread. */
    public static <T> Future<T> start(Callable<T> task) {
        FutureTask<T> future = new FutureTask<>(task);
        Thread thread = new Thread(future);
        thread.setDaemon(true);
        thread.start();
        return future;
    }

    /** Starts the threads together, and throws what any of them throws. */
    public static <T> List<T> race(int threads, Task<T> task) throws Exception {
        CyclicBarrier together = new CyclicBarrier(threads);
        List<Future<T>> futures = new ArrayList<>();
        for (int i = 0; i < threads; i++) {
            int thread = i;
            futures.add(start(() -> {
                together.await();
                return task.run(thread);
            }));
        }
        List<T> results = new ArrayList<>();
        for (Future<T> future : futures) {
            results.add(future.get());
        }
        return results;
    }
}
