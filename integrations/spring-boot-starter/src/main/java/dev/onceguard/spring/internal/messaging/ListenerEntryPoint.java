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

    @Override
    public boolean receives(Declaration declaration) {
        return isListener(declaration);
    }

    static boolean isListener(Declaration declaration) {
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

    /** A message waits outside its transaction, and where its container's stop can end the wait. */
    @Override
    public void configure(IdempotencyGuard.Builder guard) {
        guard.waitForResult(Duration.ZERO);
    }

    @Override
    public @Nullable Object invoke(GuardedMethod method, MethodInvocation invocation) throws Exception {
        @Nullable Object[] arguments = invocation.getArguments();
        Delivery delivery = Delivery.of(invocation);
        delivery.refuseInterrupts();
        IdempotencyKey key = delivery.identifying(() -> method.key(arguments, null, () -> null));
        if (key == null) {
            return method.proceed(delivery.noting(invocation), null);
        }
        IdempotencyScope scope = delivery.identifying(() -> method.scope(arguments, null, () -> "onceguard.message"));
        PayloadFingerprint fingerprint = delivery.identifying(() -> method.fingerprint(arguments, null));
        BooleanSupplier nacked = Acknowledgments.watchForNack(arguments);
        return new MethodCall(
                        method,
                        delivery.noting(invocation),
                        value -> !nacked.getAsBoolean(),
                        () -> Acknowledgments.acknowledge(arguments))
                .run(scope, key, fingerprint);
    }
}
