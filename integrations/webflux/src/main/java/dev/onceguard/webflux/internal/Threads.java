package dev.onceguard.webflux.internal;

import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/** The application's code never runs on the few threads that wait for a store or a disk, where it could hold up every request. */
public final class Threads {
    /** Not Reactor's shared pool, since a large body may wait long for its turn to be parsed. */
    private static final Scheduler BODIES = Schedulers.newBoundedElastic(8, 100_000, "onceguard-body", 60, true);

    private Threads() {}

    /** Goes on on this thread if the guard has answered in place. A cancel does not reach the future. */
    public static <T> Mono<T> await(CompletableFuture<T> future) {
        boolean inPlace = future.isDone();
        Mono<T> result = Mono.fromFuture(future, true);
        return inPlace ? result : result.publishOn(Schedulers.parallel());
    }

    public static <T> Mono<T> onBodyThread(Callable<T> blocking) {
        return Mono.fromCallable(blocking).subscribeOn(BODIES).publishOn(Schedulers.parallel());
    }

    public static <T> Flux<T> onBodyThread(Flux<T> blocking) {
        return blocking.subscribeOn(BODIES).publishOn(Schedulers.parallel(), 1);
    }
}
