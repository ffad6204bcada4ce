package dev.onceguard.spring.internal.messaging;

import dev.onceguard.spring.internal.Types;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.ProxyFactory;

/** Follows what a Kafka listener that acknowledges by hand does. */
final class Acknowledgments {

    private static final String ACKNOWLEDGMENT = "org.springframework.kafka.support.Acknowledgment";

    private Acknowledgments() {}

    /** A listener that acknowledges by hand does not run for a duplicate, which would then come again for ever. */
    static void acknowledge(@Nullable Object[] arguments) {
        for (Object argument : arguments) {
            if (argument != null && Types.is(argument, ACKNOWLEDGMENT)) {
                Types.call(argument, ACKNOWLEDGMENT, "acknowledge");
            }
        }
    }

    /** Puts a watcher in place of an acknowledgment, and returns whether the listener has asked for a redelivery. */
    static BooleanSupplier watchForNack(@Nullable Object[] arguments) {
        AtomicBoolean nacked = new AtomicBoolean();
        for (int i = 0; i < arguments.length; i++) {
            Object argument = arguments[i];
            if (argument != null && Types.is(argument, ACKNOWLEDGMENT)) {
                ProxyFactory watcher = new ProxyFactory(argument);
                watcher.addAdvice((MethodInterceptor) call -> {
                    nacked.compareAndSet(false, call.getMethod().getName().equals("nack"));
                    return call.proceed();
                });
                arguments[i] = watcher.getProxy(argument.getClass().getClassLoader());
            }
        }
        return nacked::get;
    }
}
