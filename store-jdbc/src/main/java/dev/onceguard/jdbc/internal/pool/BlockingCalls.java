package dev.onceguard.jdbc.internal.pool;

import dev.onceguard.internal.concurrent.DaemonThreads;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Threads for work that JDBC gives no timeout, so that its caller can stop waiting. They have no tenant, and exit when idle. */
public final class BlockingCalls {

    private static final Executor THREADS = new DaemonThreads("onceguard-jdbc").pool(Integer.MAX_VALUE);

    private BlockingCalls() {}

    public static <T> CompletableFuture<T> start(Callable<T> task) {
        CompletableFuture<T> result = new CompletableFuture<>();
        try {
            THREADS.execute(() -> {
                try {
                    result.complete(task.call());
                } catch (Throwable e) {
                    result.completeExceptionally(e);
                }
            });
        } catch (OutOfMemoryError noThread) {
            result.completeExceptionally(noThread);
        }
        return result;
    }
}
