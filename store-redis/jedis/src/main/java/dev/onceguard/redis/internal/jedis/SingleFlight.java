package dev.onceguard.redis.internal.jedis;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.onceguard.internal.concurrent.DaemonThreads;
import dev.onceguard.redis.internal.client.Deadline;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;
import redis.clients.jedis.exceptions.JedisException;

/**
 * Puts a deadline on what a cluster client does by itself, where it may wait at its pools for ever. The work runs on
 * another thread, and callers who want the same thing share that thread.
 */
final class SingleFlight {

    private static final DaemonThreads THREADS = new DaemonThreads("onceguard-redis");

    private final Map<String, FutureTask<?>> running = new ConcurrentHashMap<>();

    void await(String what, Deadline deadline, Runnable work) {
        FutureTask<?> own = new FutureTask<>(() -> {
            try {
                work.run();
                return true;
            } finally {
                running.remove(what);
            }
        });
        FutureTask<?> shared = running.putIfAbsent(what, own);
        Thread thread = shared == null ? start(what, own) : null;
        try {
            (shared == null ? own : shared).get(deadline.nanosLeft(), NANOSECONDS);
        } catch (ExecutionException e) {
            throw new JedisException("Could not find " + what + ": " + e.getCause(), e.getCause());
        } catch (InterruptedException e) {
            throw JedisClient.interrupted(e);
        } catch (TimeoutException e) {
            if (thread != null) {
                thread.interrupt();
            }
            throw new JedisException(deadline.missed(what));
        }
    }

    private Thread start(String what, FutureTask<?> task) {
        try {
            Thread thread = THREADS.newThread(task);
            thread.start();
            return thread;
        } catch (Throwable e) {
            running.remove(what);
            task.cancel(false); // Frees those who joined it.
            throw e;
        }
    }
}
