package dev.onceguard.spring.internal.webflux;

import dev.onceguard.spring.internal.web.AccessCheck;
import java.lang.reflect.Method;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.core.KotlinDetector;
import org.springframework.http.HttpStatusCode;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.reactive.HandlerAdapter;
import org.springframework.web.reactive.HandlerResult;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Goes through a handler's call without its method: for its arguments, or for the verdict of what guards it. */
final class Rehearsal {
    private final ServerWebExchange exchange;
    private final HandlerMethod handler;
    private volatile @Nullable Object @Nullable [] arguments;
    private volatile boolean reached;

    Rehearsal(ServerWebExchange exchange, HandlerMethod handler) {
        this.exchange = exchange;
        this.handler = handler;
    }

    /** If there are none to be had, it is empty once {@code otherwise} has taken what an exception handler made of that. */
    Mono<Object[]> arguments(HandlerAdapter adapter, Function<HandlerResult, Mono<Void>> otherwise) {
        HttpStatusCode status = exchange.getResponse().getStatusCode();
        HandlerMethod standIn = StandIn.of(handler, resolved -> {
            arguments = resolved;
            return null;
        });
        return adapter.handle(exchange, standIn)
                .flatMap(result -> isOfHandler(result) ? awaitCall(result) : otherwise.apply(result))
                .onErrorComplete(error -> arguments != null)
                .then(Mono.fromSupplier(() -> arguments))
                // It was set from the method's @ResponseStatus.
                .doOnNext(resolved -> exchange.getResponse().setStatusCode(status));
    }

    private boolean isOfHandler(HandlerResult result) {
        return result.getHandler() instanceof HandlerMethod source
                && source.getMethod().equals(handler.getMethod());
    }

    /** A suspend function is called only when its result is subscribed to. */
    private static Mono<Void> awaitCall(HandlerResult result) {
        return result.getReturnValue() instanceof Mono<?> suspended ? suspended.then() : Mono.empty();
    }

    /** Whether the advice that may deny a caller lets this one through. Fails with the denial, if that is an exception. */
    Mono<Boolean> isAllowed(@Nullable Object[] resolved) {
        Method method = handler.getMethod();
        if (method.getReturnType() != Mono.class && !KotlinDetector.isSuspendingFunction(method)) {
            // The advice of such a method may block.
            return Mono.fromCallable(() -> AccessCheck.of(handler.getBean(), method, () -> resolved)
                            .passed())
                    .subscribeOn(Schedulers.boundedElastic())
                    .publishOn(Schedulers.parallel());
        }
        return Mono.fromCallable(() -> AccessCheck.of(handler.getBean(), method, () -> resolved, this::reach))
                .flatMap(check -> (check.answer() instanceof Mono<?> verdict ? verdict : Mono.empty())
                        .onErrorComplete(error -> reached && !AccessCheck.isDenial(error))
                        .then(Mono.fromSupplier(() -> reached || (check.passed() && check.answer() == null))));
    }

    /** Reached only by a subscriber, since advice may call the method first, and put its check before what that returns. */
    private Mono<Void> reach() {
        return Mono.fromRunnable(() -> reached = true);
    }
}
