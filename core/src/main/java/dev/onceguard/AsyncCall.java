package dev.onceguard;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyEvent.Kind;
import dev.onceguard.internal.attempt.Claims;
import dev.onceguard.internal.attempt.StoreCalls;
import dev.onceguard.internal.concurrent.EventLoops;
import dev.onceguard.internal.runtime.GuardRuntime;
import dev.onceguard.store.IdempotencyStore;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** The claim of a call that answers in a future. It is made on the calling thread, unless that is an event loop. */
record AsyncCall(
        Settings settings,
        GuardRuntime runtime,
        IdempotencyStore store,
        TransactionSupport transactions,
        IdempotencyScope scope,
        IdempotencyKey key,
        PayloadFingerprint fingerprint) {

    /** Completes the answer, now or later. What it throws fails the answer. */
    interface Continuation {
        void accept(Call call, Claims.Request request, Outcome outcome);
    }

    AsyncCall {
        requireNonNull(scope, "scope");
        requireNonNull(key, "key");
        requireNonNull(fingerprint, "fingerprint");
    }

    void start(CompletableFuture<?> answer, Continuation then) {
        try {
            // A loop that has a transaction blocks anyway, and no other thread could follow that.
            if (EventLoops.isCurrent() && transactions.outcome() == null) {
                leaveLoop(Obstacles.get(() -> CallerTransaction.captureOnLoop(store, transactions)), answer, then);
            } else {
                claim(() -> CallerTransaction.captureForAsync(store, transactions), answer, then);
            }
        } catch (StoreUnavailableException | OperationInProgressException e) {
            answer.completeExceptionally(e);
        }
    }

    private void leaveLoop(Supplier<CallerTransaction> capture, CompletableFuture<?> answer, Continuation then) {
        Reports reports = new Reports(settings.listeners(), runtime, runtime.now());
        Runnable claim = reports.carry(() -> {
            try {
                if (!answer.isDone()) {
                    claim(capture, answer, then);
                }
            } catch (Throwable e) {
                answer.completeExceptionally(e);
            }
        });
        runtime.claimQueue().add(claim, reason -> {
            reports.expect(scope.idOf(key), scope);
            reports.report(scope.idOf(key), Kind.STORE_UNAVAILABLE, 0);
            answer.completeExceptionally(new StoreUnavailableException(StoreCalls.DID_NOT_RUN + ". " + reason, null));
        });
    }

    private void claim(Supplier<CallerTransaction> capture, CompletableFuture<?> answer, Continuation then) {
        Call call = new Call(settings, runtime, scope, List.of(key), capture);
        Claims.Request request = call.request(key, fingerprint);
        call.claimAndResume(request, answer, outcome -> then.accept(call, request, outcome));
        call.transaction.callerHasLeft();
    }
}
