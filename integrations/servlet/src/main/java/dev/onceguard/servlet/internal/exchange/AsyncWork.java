package dev.onceguard.servlet.internal.exchange;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.internal.Log;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What is known of a request's asynchronous work, which a timeout does not stop. The work is in sight if it is a task of the
 * async context, or a framework has told of it. On a thread of the application's own, only its late call of complete() is.
 */
public final class AsyncWork {

    private static final Pattern WRAPPERS =
            Pattern.compile("jakarta\\.servlet\\..*|dev\\.onceguard\\.servlet\\..*\\.(Recording|Guarded|Buffered).*");

    private final long began = System.nanoTime();

    /** False also if nobody knows. */
    private final CompletableFuture<Boolean> failed = new CompletableFuture<>();

    private final AtomicInteger inSight = new AtomicInteger();
    private volatile boolean taskFailed;
    private volatile boolean timedOut;
    private volatile boolean requestEnded;

    void timeOut() {
        timedOut = true;
    }

    boolean hasTimedOut() {
        return timedOut;
    }

    void requestEnded() {
        requestEnded = true;
    }

    /** Whether the container would refuse a call of the async context, or apply it to another request. */
    boolean outlivedItsRequest() {
        return timedOut && requestEnded;
    }

    void answersLate() {
        if (inSight.get() == 0) {
            failed.complete(false);
        }
    }

    public void endsWith(CompletionStage<Boolean> succeeded) {
        inSight.incrementAndGet();
        var unused = succeeded.whenComplete((success, thrown) -> failed.complete(Objects.equals(success, false)));
    }

    Runnable watch(Runnable task) {
        inSight.incrementAndGet();
        return () -> {
            try {
                task.run();
            } catch (RuntimeException | Error e) {
                if (!cameFromAnswering(e)) {
                    taskFailed = true;
                }
                if (!outlivedItsRequest()) {
                    throw e;
                }
                // Tomcat would set the status of whichever request has the recycled response by now.
                Log.write(System.Logger.Level.WARNING, "A task failed after its request had timed out", e);
            } finally {
                // One that returns before the timeout may have handed the work on.
                if (inSight.decrementAndGet() == 0 && (taskFailed || timedOut)) {
                    failed.complete(taskFailed);
                }
            }
        };
    }

    /** Work that has succeeded throws as well, when it turns to a request that has ended. */
    private static boolean cameFromAnswering(Throwable thrown) {
        return Stream.iterate(thrown, Objects::nonNull, Throwable::getCause)
                .limit(20)
                .map(Throwable::getStackTrace)
                .anyMatch(frames -> frames.length == 0
                        || Stream.of(frames)
                                .map(StackTraceElement::getClassName)
                                .takeWhile(name -> !name.equals(AsyncWork.class.getName()))
                                .anyMatch(WRAPPERS.asMatchPredicate()));
    }

    /**
     * Gives whether the work failed, and gives up before the lease can lapse, which would let a retry run. Work that is out of
     * sight may never be heard of again, so the wait for that is short.
     */
    CompletionStage<Boolean> failure(IdempotencyGuard guard) {
        long halfLease = guard.lease().toMillis() / 2;
        long left = Math.max(guard.maxRunTime().toMillis(), halfLease)
                - Duration.ofNanos(System.nanoTime() - began).toMillis();
        long wait = inSight.get() > 0 ? left : Math.min(left, halfLease);
        return failed.completeAsync(() -> false, CompletableFuture.delayedExecutor(wait, MILLISECONDS));
    }
}
