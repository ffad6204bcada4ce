package dev.onceguard.spring.internal.messaging;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.spring.internal.aop.Declaration;
import dev.onceguard.spring.internal.aop.EntryPoint;
import dev.onceguard.spring.internal.aop.GuardedMethod;
import dev.onceguard.spring.internal.aop.MethodCall;
import java.time.Duration;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;

/** Calls from a listener container. */
public final class ListenerEntryPoint implements EntryPoint {

    /** Kafka's, JMS's and RabbitMQ's annotations all carry the first, for methods and for class-level listeners' handlers. */
    private static final List<String> LISTENERS = List.of(
            "org.springframework.messaging.handler.annotation.MessageMapping",
            "org.springframework.kafka.annotation.KafkaListeners",
            "org.springframework.jms.annotation.JmsListeners",
            "org.springframework.amqp.rabbit.annotation.RabbitListeners");

    /** The same annotation marks what a WebSocket's users send, and their keys are not to be shared. */
    private static final String CONTROLLER = "org.springframework.stereotype.Controller";

    private final Supplier<Duration> patience;

    /** {@code patience} is how long a message waits for another consumer's run. */
    public ListenerEntryPoint(Supplier<Duration> patience) {
        this.patience = patience;
    }

    @Override
    public boolean receives(Declaration declaration) {
        return !declaration.handler && declaration.hasAny(LISTENERS) && !declaration.typeHasAny(List.of(CONTROLLER));
    }

    @Override
    public void check(Declaration declaration) {
        if (declaration.takes("com.rabbitmq.client.Channel")) {
            throw declaration.mistake(
                    "cannot follow what a listener does on its Channel",
                    "Let the container acknowledge, or use RabbitDeliverCallback.");
        }
        declaration.requireKey();
        declaration.requireStorableResult();
    }

    /** Containers redeliver at once and soon give up, so a message would be dropped while a dead owner's lease ran out. */
    @Override
    public void configure(IdempotencyGuard.Builder guard) {
        guard.waitForResult(patience.get());
    }

    @Override
    public @Nullable Object invoke(GuardedMethod method, MethodInvocation invocation) throws Exception {
        @Nullable Object[] arguments = invocation.getArguments();
        IdempotencyKey key = method.key(arguments, null, () -> null);
        if (key == null) {
            return method.proceed(invocation, null);
        }
        IdempotencyScope scope = method.scope(arguments, null, () -> "onceguard.message");
        PayloadFingerprint fingerprint = method.fingerprint(arguments, null);
        BooleanSupplier nacked = Acknowledgments.watchForNack(arguments);
        return new MethodCall(
                        method,
                        invocation,
                        value -> !nacked.getAsBoolean(),
                        () -> Acknowledgments.acknowledge(arguments))
                .run(scope, key, fingerprint);
    }
}
