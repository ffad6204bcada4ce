package dev.onceguard.spring.internal.messaging;

import static java.util.Objects.requireNonNull;

import dev.onceguard.internal.concurrent.EventLoops;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import reactor.core.publisher.Mono;

/**
 * Has a container's thread wait for its listener's {@code Mono}. A failure that came later would pass the container's error handling
 * by: Kafka's acknowledges the record, and RabbitMQ's requeues the message at once, until a delivery limit drops it.
 */
final class MonoListeners {

    private static final String CONTAINERS_CALLER =
            "org.springframework.messaging.handler.invocation.InvocableHandlerMethod";

    private MonoListeners() {}

    /** Any other caller subscribes by itself, with its own context. */
    static boolean isCalledByContainer() {
        return !EventLoops.isCurrent()
                && StackWalker.getInstance()
                        .walk(frames ->
                                frames.anyMatch(frame -> frame.getClassName().equals(CONTAINERS_CALLER)));
    }

    /** Returns a {@code Mono} that has the value already, or throws. */
    static Object await(Object mono) throws Throwable {
        CompletableFuture<?> value = ((Mono<?>) mono).toFuture();
        try {
            return Mono.justOrEmpty(value.get());
        } catch (ExecutionException e) {
            throw requireNonNull(e.getCause());
        } catch (InterruptedException e) {
            value.cancel(false);
            Thread.currentThread().interrupt();
            throw e;
        }
    }

    static Object empty() {
        return Mono.empty();
    }

    static Object failed(Exception failure) {
        return Mono.error(failure);
    }
}
