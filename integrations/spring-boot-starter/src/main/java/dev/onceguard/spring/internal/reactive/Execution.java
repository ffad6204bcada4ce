package dev.onceguard.spring.internal.reactive;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Signal;
import reactor.util.context.Context;

/**
 * One subscription to work that the guard runs once: a call, or a step of one.
 *
 * <p>A cancellation does not say when work stops: a blocking call or a future goes on after it. So a subscriber that cancels only
 * <em>abandons</em> the execution. Work that has not begun then never does. Work that has gets a grace period to end in, is
 * recorded as usual, and is cancelled only after that. A retry in this process waits for it meanwhile.
 */
final class Execution {

    private static final Map<Object, Execution> ABANDONED = new ConcurrentHashMap<>();

    private final Object identity;
    private final Supplier<Duration> grace;
    private final CompletableFuture<Duration> abandoned = new CompletableFuture<>();

    /** What the guard takes for the work's stage. Under a transaction it ends later than the work. */
    private final CompletableFuture<Object> outcome = new CompletableFuture<>();

    private final CompletableFuture<Object> answer = new CompletableFuture<>();
    private final CompletableFuture<Boolean> over = new CompletableFuture<>();
    private volatile boolean ran;

    /** A retry has an equal {@code identity}. */
    Execution(Object identity, Supplier<Duration> grace) {
        this.identity = identity;
        this.grace = grace;
    }

    /** Completes once no abandoned execution has this identity, or when one has had its grace and as long again to be recorded. */
    static Mono<Void> afterAbandoned(Object identity, Duration grace) {
        return Mono.defer(() -> {
            Execution earlier = ABANDONED.get(identity);
            return earlier == null
                    ? Mono.empty()
                    : Monos.await(earlier.over.copy().completeOnTimeout(false, 2 * grace.toMillis(), MILLISECONDS))
                            .then();
        });
    }

    /** Subscribes to all that the execution does, which begins with {@link #ask}, so that no cancellation reaches it. */
    Mono<Object> shield(Mono<Object> course) {
        // As a signal, since Reactor would log an error that nobody is left to get.
        return Mono.<Signal<Object>>create(sink -> {
                    sink.onCancel(this::abandon);
                    var unused = course.materialize()
                            .subscribe(sink::success, sink::error, null, Context.of(sink.contextView()));
                })
                .dematerialize();
    }

    /**
     * Offers the guard an operation. Gives what the guard starts it with, or is empty if the guard has its {@link #answer} already.
     */
    <S> Mono<S> ask(Function<Function<S, CompletionStage<Object>>, CompletableFuture<Object>> guard) {
        CompletableFuture<Optional<S>> turn = new CompletableFuture<>();
        ifAbandoned(() -> turn.completeExceptionally(cancellation()));
        CompletableFuture<Object> asked;
        try {
            asked = guard.apply(start ->
                    turn.complete(Optional.of(start)) ? outcome : CompletableFuture.failedFuture(cancellation()));
        } catch (RuntimeException e) {
            asked = CompletableFuture.failedFuture(e);
        }
        var unused = asked.whenComplete((value, failure) -> {
            if (failure == null) {
                answer.complete(value);
                turn.complete(Optional.empty());
            } else {
                answer.completeExceptionally(failure);
                turn.completeExceptionally(failure);
            }
            over.complete(true);
        });
        return Monos.await(turn).flatMap(Mono::justOrEmpty);
    }

    /** Calls the method and subscribes to it, both on this thread while {@code watch} holds. */
    Mono<Object> work(Callable<@Nullable Object> method, Supplier<Runnable> watch) {
        return Mono.deferContextual(context -> {
            if (isAbandoned()) {
                return Mono.error(cancellation());
            }
            ran = true;
            Runnable leave = watch.get();
            try {
                // Through a future, so that work which blocks as it is subscribed to has not ended before that returns.
                return Mono.fromFuture(Monos.from(method)
                        .timeout(graceOver(), Mono.error(Execution::cancellation))
                        .contextWrite(context)
                        .toFuture());
            } catch (RuntimeException | Error e) {
                return Mono.error(e);
            } finally {
                leave.run();
            }
        });
    }

    @SuppressWarnings("NullAway") // It does not see the nullness of type arguments.
    void succeed(@Nullable Object value) {
        outcome.complete(value);
    }

    void fail(Throwable failure) {
        outcome.completeExceptionally(failure);
    }

    /** What the guard's own future gives. */
    Mono<Object> answer() {
        return Monos.await(answer);
    }

    /** Completes once the guard has done all that it will, however that went. */
    CompletableFuture<Boolean> over() {
        return over;
    }

    void abandon() {
        if (abandoned.complete(grace.get())) {
            ABANDONED.put(identity, this);
            var unused = over.thenRun(() -> ABANDONED.remove(identity, this));
        }
    }

    /** Now or later. */
    void ifAbandoned(Runnable task) {
        var unused = abandoned.thenRun(task);
    }

    boolean isAbandoned() {
        return abandoned.isDone();
    }

    boolean ran() {
        return ran;
    }

    private Mono<Long> graceOver() {
        return Mono.fromFuture(abandoned, /* suppressCancel= */ true)
                .flatMap(left -> left.isZero() ? Mono.just(0L) : Mono.delay(left));
    }

    private static CancellationException cancellation() {
        return new CancellationException("The subscriber of a guarded Mono has cancelled it");
    }
}
