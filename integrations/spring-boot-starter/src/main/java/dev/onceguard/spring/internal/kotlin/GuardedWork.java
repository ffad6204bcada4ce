package dev.onceguard.spring.internal.kotlin;

import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import kotlin.Unit;
import kotlin.coroutines.AbstractCoroutineContextElement;
import kotlin.coroutines.CoroutineContext;
import kotlinx.coroutines.Job;
import kotlinx.coroutines.NonCancellable;
import kotlinx.coroutines.ThreadContextElement;

/**
 * Stands in the context of a guarded function, and so of all that it calls. It gives each thread that resumes them the call's
 * thread-locals. It also notes their jobs, since any proxy of Spring's starts a coroutine that its cancelled caller does not wait for.
 */
final class GuardedWork extends AbstractCoroutineContextElement implements ThreadContextElement<Runnable> {

    static final CoroutineContext.Key<GuardedWork> KEY = new CoroutineContext.Key<>() {};

    private final Supplier<Runnable> threadState;
    private final Set<Job> running = ConcurrentHashMap.newKeySet();
    private final Set<CompletableFuture<?>> stopping = ConcurrentHashMap.newKeySet();
    private volatile boolean ended;

    GuardedWork(Supplier<Runnable> threadState) {
        super(KEY);
        this.threadState = threadState;
    }

    @Override
    public Runnable updateThreadContext(CoroutineContext context) {
        if (ended) {
            return () -> {};
        }
        Job job = context.get(Job.Key);
        // NonCancellable never completes, and the job around it is known.
        if (job != null && !(job instanceof NonCancellable) && running.add(job)) {
            var unused = endOf(job).thenRun(() -> running.remove(job));
        }
        return threadState.get();
    }

    @Override
    public void restoreThreadContext(CoroutineContext context, Runnable restore) {
        restore.run();
    }

    /** A coroutine that has inherited the context and still runs is on its own from here on. */
    void end() {
        ended = true;
    }

    /** For an annotated function that this one has called and cancelled. */
    void outlasts(CompletableFuture<?> end) {
        stopping.add(end);
        var unused = end.thenRun(() -> stopping.removeIf(CompletableFuture::isDone));
    }

    /** A job that was not cancelled has been left running on purpose, and is no part of the operation. */
    CompletableFuture<Void> cancelledPartsHaveStopped() {
        CompletableFuture<?>[] parts = Stream.concat(
                        running.stream().filter(Job::isCancelled).map(GuardedWork::endOf), stopping.stream())
                .filter(end -> !end.isDone())
                .toArray(CompletableFuture<?>[]::new);
        return parts.length == 0
                ? CompletableFuture.completedFuture(null)
                : CompletableFuture.allOf(parts).thenCompose(stopped -> cancelledPartsHaveStopped());
    }

    static CompletableFuture<Void> endOf(Job job) {
        CompletableFuture<Void> end = new CompletableFuture<>();
        job.invokeOnCompletion(cause -> {
            end.complete(null);
            return Unit.INSTANCE;
        });
        return end;
    }
}
