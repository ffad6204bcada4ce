package dev.onceguard;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One call of {@link IdempotencyGuard#runAsync}. */
final class AsyncRun<T extends @Nullable Object> {

    private final Call call;
    private final ResultCodec<T> codec;
    private final Function<? super Reservation, ? extends CompletionStage<T>> operation;

    /** Not derived from the operation's stage: cancelling a derived future would skip the recording. */
    private final CompletableFuture<Run<T>> answer = new CompletableFuture<>();

    AsyncRun(Call call, ResultCodec<T> codec, Function<? super Reservation, ? extends CompletionStage<T>> operation) {
        this.call = call;
        this.codec = requireNonNull(codec, "codec");
        this.operation = requireNonNull(operation, "operation");
    }

    CompletableFuture<Run<T>> start() {
        settling(this::claim);
        call.surroundings().callerHasLeft();
        return answer;
    }

    private void claim() {
        Outcome outcome = call.claimOnce(call.runtime().now());
        long pause = call.pauseAfter(outcome);
        if (outcome instanceof Outcome.Started started) {
            execute(started.reservation());
        } else if (pause <= 0) {
            answer.complete(call.answer(outcome, codec));
        } else {
            call.runtime()
                    .resumeAfter(pause, () -> settling(answer.isDone() ? () -> call.report(outcome) : this::claim));
        }
    }

    private void execute(Reservation reservation) {
        CompletionStage<T> stage;
        try {
            stage = requireNonNull(
                    reservation.execute(codec, operation::apply), "The operation returned null, not a stage");
        } catch (Throwable e) {
            stage = CompletableFuture.failedStage(e);
        }
        var unused = stage.whenComplete((value, thrown) -> settling(() -> finish(reservation, value, thrown)));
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

    private void settling(Runnable work) {
        try {
            work.run();
        } catch (Throwable e) {
            answer.completeExceptionally(e);
        }
    }
}
