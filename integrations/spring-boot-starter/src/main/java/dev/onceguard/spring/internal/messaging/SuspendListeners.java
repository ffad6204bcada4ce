package dev.onceguard.spring.internal.messaging;

import static java.util.Objects.requireNonNull;

import dev.onceguard.spring.Idempotent;
import dev.onceguard.spring.internal.kotlin.Functions;
import dev.onceguard.spring.internal.kotlin.SuspendAdvice;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.messaging.handler.invocation.HandlerMethodArgumentResolverComposite;
import org.springframework.messaging.handler.invocation.InvocableHandlerMethod;
import org.springframework.util.ReflectionUtils;

/**
 * Has a container call a guarded suspend function as it calls one that returns a {@code Mono}. By itself it would start the function
 * only when it subscribes, where a failure passes its error handling by, as {@link MonoListeners} says.
 */
public final class SuspendListeners {

    private SuspendListeners() {}

    /**
     * Replaces the handlers that call such functions.
     *
     * @param handlerAdapter Spring Kafka's or Spring AMQP's, which have the same fields and no setters for them
     * @param thrown the failures that the container is to catch. It gets the others in a {@code Mono}.
     */
    @SuppressWarnings("unchecked") // Both declare it so.
    public static void install(Object handlerAdapter, Predicate<Exception> thrown) {
        DirectFieldAccessor adapter = new DirectFieldAccessor(handlerAdapter);
        replace(adapter, "invokerHandlerMethod", thrown);
        Object ofClass = adapter.getPropertyValue("delegatingHandler");
        if (ofClass != null) {
            DirectFieldAccessor delegating = new DirectFieldAccessor(ofClass);
            replace(delegating, "defaultHandler", thrown);
            ((List<InvocableHandlerMethod>) requireNonNull(delegating.getPropertyValue("handlers")))
                    .replaceAll(handler -> isGuardedFunction(handler) ? new Awaited(handler, thrown) : handler);
        }
    }

    private static void replace(DirectFieldAccessor owner, String field, Predicate<Exception> thrown) {
        if (owner.getPropertyValue(field) instanceof InvocableHandlerMethod handler && isGuardedFunction(handler)) {
            owner.setPropertyValue(field, new Awaited(handler, thrown));
        }
    }

    private static boolean isGuardedFunction(InvocableHandlerMethod handler) {
        return Functions.suspends(handler.getMethod()) && handler.hasMethodAnnotation(Idempotent.class);
    }

    private static final class Awaited extends InvocableHandlerMethod {
        private final Predicate<Exception> thrown;

        Awaited(InvocableHandlerMethod original, Predicate<Exception> thrown) {
            super(original);
            this.thrown = thrown;
            setMessageMethodArgumentResolvers((HandlerMethodArgumentResolverComposite)
                    requireNonNull(new DirectFieldAccessor(original).getPropertyValue("resolvers")));
        }

        @Override
        protected @Nullable Object doInvoke(Object... arguments) throws Exception {
            try {
                return MonoListeners.await(SuspendAdvice.callInPlace(getBridgedMethod(), getBean(), arguments));
            } catch (Throwable e) {
                if (e instanceof Exception failure && !thrown.test(failure)) {
                    return MonoListeners.failed(failure);
                }
                ReflectionUtils.rethrowException(e);
                return null;
            }
        }
    }
}
