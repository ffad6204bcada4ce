package dev.onceguard.redis;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import redis.clients.jedis.exceptions.JedisException;

/**
 * Puts a deadline on what a cluster client does by itself, where it may wait at its pools for ever. The work runs on
 * another thread, and callers who want the same thing share that thread.
 */
final class Errands {

    private final Map<String, CompletableFuture<Boolean>> running = new ConcurrentHashMap<>();

    void await(String what, Deadline deadline, Runnable work) {
        CompletableFuture<Boolean> own = new CompletableFuture<>();
        CompletableFuture<Boolean> shared = running.putIfAbsent(what, own);
        Thread thread = shared == null ? start(what, own, work) : null;
        try {
            (shared == null ? own : shared).get(deadline.nanosLeft(), NANOSECONDS);
        } catch (ExecutionException e) {
            throw new JedisException("Could not find " + what + ": " + e.getCause(), e.getCause());
        } catch (InterruptedException e) {
            throw Deadline.interrupted(e);
        } catch (TimeoutException e) {
            if (thread != null) {
                thread.interrupt();
            }
            throw deadline.missed(what, null);
        }
    }

    private Thread start(String what, CompletableFuture<Boolean> outcome, Runnable work) {
        try {
            Thread thread = newThread(() -> {
                try {
                    work.run();
                    running.remove(what);
                    outcome.complete(true);
                } catch (Throwable e) {
                    fail(what, outcome, e);
                }
            });
            thread.start();
            return thread;
        } catch (Throwable e) {
            fail(what, outcome, e);
            throw e;
        }
    }

    private void fail(String what, CompletableFuture<Boolean> outcome, Throwable failure) {
        running.remove(what, outcome);
        outcome.completeExceptionally(failure);
    }

    /** It serves every caller, so it inherits no thread-local value from the one that starts it. */
    static Thread newThread(Runnable task) {
        Thread thread = new Thread(null, task, "onceguard-redis", 0, false);
        thread.setDaemon(true);
        return thread;
    }
}
