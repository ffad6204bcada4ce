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
import org.aopalliance.intercept.MethodInvocation;

/** A call whose work begins at once, and ends with the method's future. */
final class FutureCall extends MethodCall {

    FutureCall(GuardedMethod method, MethodInvocation invocation) {
        super(method, invocation);
    }

    @Override
    CompletableFuture<Object> guarded(IdempotencyScope scope, IdempotencyKey key, PayloadFingerprint fingerprint) {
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
                            requireNonNull(callMethod(reservation), "The method returned null, not a future"))
                    .toCompletableFuture()
                    .whenComplete(
                            (value, failure) -> Optional.ofNullable(failure).ifPresent(progress::threw))
                    .thenApply(this::stored);
        } catch (Exception e) {
            return CompletableFuture.failedFuture(e);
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
}
