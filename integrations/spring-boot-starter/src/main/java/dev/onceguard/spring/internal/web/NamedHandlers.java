package dev.onceguard.spring.internal.web;

import dev.onceguard.IdempotencyException;
import java.lang.reflect.Method;
import java.util.stream.Stream;
import org.springframework.web.method.annotation.ExceptionHandlerMethodResolver;

/** Tells an {@code @ExceptionHandler} that names one of the guard's exceptions from a catch-all. */
public final class NamedHandlers {
    private NamedHandlers() {}

    /** As in Spring, the first class with any matching handler decides. */
    public static boolean anyFor(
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
