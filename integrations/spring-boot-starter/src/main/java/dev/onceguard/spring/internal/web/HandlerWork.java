package dev.onceguard.spring.internal.web;

import dev.onceguard.servlet.DeferredClaim;
import jakarta.servlet.ServletRequest;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.springframework.web.context.request.NativeWebRequest;
import org.springframework.web.context.request.async.CallableProcessingInterceptor;
import org.springframework.web.context.request.async.WebAsyncTask;
import org.springframework.web.context.request.async.WebAsyncUtils;
import reactor.core.publisher.Mono;

/**
 * Tells the filter when a controller's work begins, and how it ends if it may outlive its request. The end of a {@code
 * DeferredResult} cannot be told, since it drops whatever it is given after its timeout.
 */
final class HandlerWork {

    private static final String FAILURE = HandlerWork.class.getName();

    private HandlerWork() {}

    @SuppressWarnings("FutureReturnValueIgnored") // The future is what the method returns.
    static @Nullable Object follow(Object request, boolean suspends, Callable<@Nullable Object> method)
            throws Exception {
        DeferredClaim claim = DeferredClaim.of((ServletRequest) request).orElse(null);
        if (claim == null) {
            return method.call();
        }
        claim.workBegins();
        Object value;
        try {
            value = method.call();
        } catch (RuntimeException e) {
            ((ServletRequest) request).setAttribute(FAILURE, e);
            throw e;
        }
        Predicate<@Nullable Object> isFinal = Requests.finalAnswers();
        if (suspends && value != null) {
            return Suspended.follow(value, claim, isFinal);
        }
        if (value instanceof CompletionStage<?> stage) {
            CompletableFuture<Boolean> succeeded = new CompletableFuture<>();
            var unused = stage.whenComplete((result, thrown) -> {
                if (thrown == null || !onlyStoppedWaiting(thrown)) {
                    succeeded.complete(thrown == null && isFinal.test(result));
                } else {
                    succeeded.completeExceptionally(thrown);
                }
            });
            claim.workEndsWith(succeeded);
            if (stage instanceof CompletableFuture<?> future) {
                // With Reactor on the class path, MVC cancels what it gets at a timeout, which hides the work's end.
                return future.copy();
            }
        } else if (value instanceof Callable || value instanceof WebAsyncTask) {
            Task task = new Task(isFinal);
            WebAsyncUtils.getAsyncManager((ServletRequest) request).registerCallableInterceptor(Task.class, task);
            claim.workEndsWith(task.succeeded);
        }
        return value;
    }

    static boolean threw(ServletRequest request, RuntimeException failure) {
        return failure.equals(request.getAttribute(FAILURE));
    }

    static void isRecoverable(Object request) {
        DeferredClaim.of((ServletRequest) request).ifPresent(DeferredClaim::workIsRecoverable);
    }

    /** Neither stops the work behind a future. */
    private static boolean onlyStoppedWaiting(Throwable thrown) {
        return thrown instanceof CancellationException
                || thrown instanceof TimeoutException
                || (thrown.getCause() != null && onlyStoppedWaiting(thrown.getCause()));
    }

    /** Apart, since Reactor may be absent. A suspend function's {@code Mono} ends when the function does, even if it is cancelled. */
    private static final class Suspended {
        static Object follow(Object mono, DeferredClaim claim, Predicate<@Nullable Object> isFinal) {
            CompletableFuture<Boolean> succeeded = new CompletableFuture<>();
            claim.workEndsWith(succeeded);
            return ((Mono<?>) mono)
                    .doOnSuccess(result -> succeeded.complete(isFinal.test(result)))
                    .doOnError(failure -> succeeded.complete(false));
        }
    }

    /** MVC interrupts a {@code Callable} at the timeout. It may run on all the same, or never start. */
    private static final class Task implements CallableProcessingInterceptor {

        final CompletableFuture<Boolean> succeeded = new CompletableFuture<>();
        private final AtomicBoolean mayStart = new AtomicBoolean(true);
        private final Predicate<@Nullable Object> isFinal;

        Task(Predicate<@Nullable Object> isFinal) {
            this.isFinal = isFinal;
        }

        @Override
        public <T> void preProcess(NativeWebRequest request, Callable<T> task) {
            if (!mayStart.getAndSet(false)) {
                throw new CancellationException("The request has ended, and its key is free");
            }
        }

        @Override
        public <T> void postProcess(NativeWebRequest request, Callable<T> task, @Nullable Object result) {
            succeeded.complete(!(result instanceof Throwable) && isFinal.test(result));
        }

        @Override
        public <T> void afterCompletion(NativeWebRequest request, Callable<T> task) {
            if (mayStart.getAndSet(false)) {
                succeeded.complete(false);
            }
        }
    }
}
