package dev.onceguard;

import static java.util.Objects.requireNonNull;

import dev.onceguard.internal.concurrent.EventLoops;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One call of {@link IdempotencyGuard#runAsync}. */
final class AsyncRun<T extends @Nullable Object> {

    private final ResultCodec<T> codec;
    private final Function<? super Reservation, ? extends CompletionStage<T>> operation;

    /** Not derived from the operation's stage: cancelling a derived future would skip the recording. */
    private final CompletableFuture<Run<T>> answer = new CompletableFuture<>();

    AsyncRun(ResultCodec<T> codec, Function<? super Reservation, ? extends CompletionStage<T>> operation) {
        this.codec = requireNonNull(codec, "codec");
        this.operation = requireNonNull(operation, "operation");
    }

    CompletableFuture<Run<T>> start(AsyncCall claim) {
        claim.start(answer, (call, request, outcome) -> {
            if (!(outcome instanceof Outcome.Started started)) {
                answer.complete(call.answer(request, outcome, codec));
            } else if (answer.isDone()) {
                started.reservation().release();
            } else {
                execute(started.reservation());
            }
        });
        return answer;
    }

    private void execute(Reservation reservation) {
        CompletionStage<T> stage;
        try {
            stage = requireNonNull(
                    reservation.execute(codec, operation::apply), "The operation returned null, not a stage");
        } catch (Throwable e) {
            stage = CompletableFuture.failedStage(e);
        }
        var unused = stage.whenComplete((value, thrown) -> EventLoops.runOffLoop(() -> {
            try {
                finish(reservation, value, thrown);
            } catch (Throwable e) {
                answer.completeExceptionally(e);
            }
        }));
    }

    private void finish(Reservation reservation, T value, @Nullable Throwable thrown) {
        if (thrown == null) {
            answer.complete(reservation.completeRun(codec, value));
            return;
        }
        Throwable cause =
                thrown instanceof CompletionException && thrown.getCause() != null ? thrown.getCause() : thrown;
        reservation.failRun(cause);
        answer.completeExceptionally(cause);
    }
}
