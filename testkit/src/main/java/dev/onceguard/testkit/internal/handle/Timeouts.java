package dev.onceguard.testkit.internal.handle;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;

/** What a service's method throws when no reply comes. It has to be what its caller catches, or that code would go untested. */
public interface Timeouts {

    Exception of(Method method, IOException timeout) throws ReflectiveOperationException;

    /** A declared exception that takes a cause is how a client reports trouble on the way. One that takes none is a refusal. */
    static Exception declaredBy(Method method, IOException timeout) throws ReflectiveOperationException {
        List<Class<?>> declared = List.of(method.getExceptionTypes());
        for (Exception plain : List.of(timeout, new TimeoutException(timeout.getMessage()))) {
            if (declared.stream().anyMatch(type -> type.isInstance(plain))) {
                return plain;
            }
        }
        for (Class<?> type : declared) {
            for (Constructor<?> maker : type.getDeclaredConstructors()) {
                Object[] arguments = Stream.of(maker.getParameterTypes())
                        .map(wanted ->
                                wanted == String.class ? "No reply came" : wanted.isInstance(timeout) ? timeout : null)
                        .toArray();
                if (Stream.of(arguments).allMatch(Objects::nonNull)
                        && Stream.of(arguments).anyMatch(timeout::equals)
                        && !Modifier.isAbstract(type.getModifiers())
                        && maker.trySetAccessible()
                        && maker.newInstance(arguments) instanceof Exception own) {
                    return own;
                }
            }
        }
        return new UncheckedIOException(timeout);
    }
}
