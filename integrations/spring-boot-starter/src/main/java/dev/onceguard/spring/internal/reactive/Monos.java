package dev.onceguard.spring.internal.reactive;

import static java.util.Objects.requireNonNull;

import dev.onceguard.internal.concurrent.EventLoops;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** The ways between the guard's futures and a {@code Mono}. */
final class Monos {

    private Monos() {}

    /**
     * Goes on where it was subscribed if the future is done, and otherwise on a thread of the same kind. The thread that completes
     * the future may be one of the guard's few, which the application's code must not hold up.
     */
    static <T> Mono<T> await(CompletableFuture<T> future) {
        return Mono.defer(() -> {
            Mono<T> value = Mono.fromFuture(future, /* suppressCancel= */ true);
            return future.isDone()
                    ? value
                    : value.publishOn(EventLoops.isCurrent() ? Schedulers.parallel() : Schedulers.boundedElastic());
        });
    }

    static <T> Mono<T> offLoop(Supplier<T> blocking) {
        return Mono.defer(() -> await(EventLoops.offLoop(blocking)));
    }

    static Mono<Void> runOffLoop(Runnable blocking) {
        return offLoop(() -> {
                    blocking.run();
                    return true;
                })
                .then();
    }

    /** Calls a method that returns a {@code Mono}, and gives what it throws as that {@code Mono}'s error. */
    @SuppressWarnings("unchecked") // Any value is an Object.
    static Mono<Object> from(Callable<@Nullable Object> method) {
        try {
            return (Mono<Object>) requireNonNull(method.call(), "The method returned null, not a Mono");
        } catch (Exception | Error e) {
            return Mono.error(e);
        }
    }
}
