package dev.onceguard.spring.internal.aop;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.Run;
import dev.onceguard.spring.internal.transaction.SpringTransactions;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Predicate;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;

/** One call whose answer is what the method returns, as a value or in a future. */
public final class MethodCall {

    /** Hears how far a call gets. */
    public interface Progress {

        /** Just before the method, which does not run if this throws. */
        default void starts(Reservation reservation) {}

        /** The method or its future has failed, and the key is still held. */
        default void threw(Throwable failure) {}

        /** The result is in the store, from this call or an earlier one. */
        default void recorded() {}
    }

    private final GuardedMethod method;
    private final MethodInvocation invocation;
    private final Predicate<@Nullable Object> isSuccess;
    private final Runnable onReplay;
    private Runnable onRun = () -> {};
    private Progress progress = new Progress() {};

    /** A value that is no success still reaches the caller, but is not stored. */
    public MethodCall(
            GuardedMethod method,
            MethodInvocation invocation,
            Predicate<@Nullable Object> isSuccess,
            Runnable onReplay) {
        this.method = method;
        this.invocation = invocation;
        this.isSuccess = isSuccess;
        this.onReplay = onReplay;
    }

    public MethodCall telling(Progress progress) {
        this.progress = progress;
        return this;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The future is what the method returns.
    public @Nullable Object run(IdempotencyScope scope, IdempotencyKey key, PayloadFingerprint fingerprint)
            throws Exception {
        onRun = SpringTransactions.coveredByOwnRecord(invocation, method.declaration.name);
        if (method.returned.async()) {
            return runAsync(scope, key, fingerprint);
        }
        try {
            return answer(method.guard()
                    .run(scope, key, fingerprint, method.codec(), reservation -> stored(proceed(reservation))));
        } catch (NotStored e) {
            return e.value;
        }
    }

    private CompletableFuture<Object> runAsync(
            IdempotencyScope scope, IdempotencyKey key, PayloadFingerprint fingerprint) {
        IdempotencyGuard guard = method.guard();
        CompletableFuture<Run<Object>> run;
        try {
            run = method.declaration.transactional && SpringTransactions.isActive()
                    ? CompletableFuture.completedFuture(guard.run(
                            scope, key, fingerprint, method.codec(), reservation -> valueNow(start(reservation))))
                    : guard.runAsync(scope, key, fingerprint, method.codec(), this::start);
        } catch (RuntimeException e) {
            run = CompletableFuture.failedFuture(e);
        }
        return run.thenApply(this::answer)
                .exceptionallyCompose(e -> e.getCause() instanceof NotStored refused
                        ? CompletableFuture.completedFuture(refused.value)
                        : CompletableFuture.failedFuture(e));
    }

    @SuppressWarnings("unchecked") // The method was declared to return one.
    private CompletableFuture<Object> start(Reservation reservation) {
        try {
            return ((CompletionStage<Object>)
                            requireNonNull(proceed(reservation), "The method returned null, not a future"))
                    .toCompletableFuture()
                    .whenComplete(
                            (value, failure) -> Optional.ofNullable(failure).ifPresent(progress::threw))
                    .thenApply(this::stored);
        } catch (Exception e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    private @Nullable Object proceed(Reservation reservation) throws Exception {
        progress.starts(reservation);
        try {
            return method.proceed(invocation, reservation);
        } catch (Exception e) {
            progress.threw(e);
            throw e;
        }
    }

    /** The transaction ends when the method returns. A failure after that would free the key and keep the writes. */
    private Object valueNow(CompletableFuture<Object> future) {
        if (!future.isDone()) {
            throw method.declaration.mistake(
                    "returned a future that outlasts its transaction",
                    "Finish the work before returning, as under @Async, or move @Transactional to a method that it calls.");
        }
        return future.join();
    }

    @SuppressWarnings("NullAway") // It does not see the nullness of type arguments.
    private Object stored(@Nullable Object value) {
        if (!isSuccess.test(value)) {
            throw new NotStored(value);
        }
        onRun.run();
        if (value != null && method.declaration.transactional) {
            SpringTransactions.flushIfOwn();
        }
        return value;
    }

    private Object answer(Run<Object> run) {
        if (run.recorded()) {
            progress.recorded();
        }
        if (run.replayed()) {
            onReplay.run();
            if (SpringTransactions.isBegunFor(invocation)) {
                SpringTransactions.skipped();
            }
        }
        return run.value();
    }
}
