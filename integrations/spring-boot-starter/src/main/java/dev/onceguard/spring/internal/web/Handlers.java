package dev.onceguard.spring.internal.web;

import dev.onceguard.IdempotencyException;
import dev.onceguard.spring.internal.aop.GuardedMethod;
import dev.onceguard.spring.internal.aop.Operations;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.method.annotation.ExceptionHandlerMethodResolver;

/** What MVC and WebFlux both ask about a controller's methods. */
public final class Handlers {
    private Handlers() {}

    /** Returns null if it is not annotated. A JDK proxy's class does not tell whose it is. */
    public static @Nullable GuardedMethod guarded(HandlerMethod handler, Operations operations) {
        Class<?> type = handler.getBeanType();
        return operations.find(
                Proxy.isProxyClass(type)
                        ? AopProxyUtils.ultimateTargetClass(
                                handler.createWithResolvedBean().getBean())
                        : type,
                handler.getMethod());
    }

    /**
     * Whether the {@code @ExceptionHandler} that would take this exception names it, and is no catch-all. As in Spring, the first class
     * with any matching handler decides.
     */
    public static boolean anyNames(
            IdempotencyException refusal, Class<?> controller, Stream<ExceptionHandlerMethodResolver> advice) {
        for (ExceptionHandlerMethodResolver handlers : Stream.concat(
                        Stream.of(new ExceptionHandlerMethodResolver(controller)), advice)
                .toList()) {
            Method chosen = handlers.resolveMethodByExceptionType(refusal.getClass());
            if (chosen != null) {
                return !chosen.equals(handlers.resolveMethodByExceptionType(RuntimeException.class));
            }
        }
        return false;
    }
}
