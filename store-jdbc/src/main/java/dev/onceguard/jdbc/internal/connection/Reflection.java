package dev.onceguard.jdbc.internal.connection;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Optional;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** Talks to libraries that the application may have, and that this module does not depend on. */
final class Reflection {

    private static final ClassValue<Map<String, Method>> PUBLIC_METHODS = new ClassValue<>() {
        @Override
        protected Map<String, Method> computeValue(Class<?> type) {
            return new ConcurrentHashMap<>();
        }
    };

    private Reflection() {}

    static Optional<Class<?>> load(String name) {
        try {
            return Optional.of(Class.forName(name, false, Reflection.class.getClassLoader()));
        } catch (ClassNotFoundException | LinkageError absent) {
            return Optional.empty();
        }
    }

    /** Sources that are written by hand often throw here, and so do routers on a thread that has no tenant. */
    static Optional<DataSource> unwrap(DataSource source, Class<?> type) {
        try {
            Object found = type.isInstance(source) ? source : source.isWrapperFor(type) ? source.unwrap(type) : null;
            return type.isInstance(found) ? Optional.of((DataSource) found) : Optional.empty();
        } catch (SQLException | RuntimeException e) {
            return Optional.empty();
        }
    }

    /** Calls a method that {@code type} declares without parameters. The target is null if it is static. */
    static Object call(Class<?> type, @Nullable Object target, String name) {
        try {
            Method method = type.getDeclaredMethod(name);
            method.setAccessible(true);
            return method.invoke(target);
        } catch (InvocationTargetException e) {
            throw e.getCause() instanceof RuntimeException thrown ? thrown : new IllegalStateException(e.getCause());
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(type.getName() + " has no method " + name, e);
        }
    }

    /** Calls a public method without parameters, which may return null. */
    @SuppressWarnings("NullAway")
    static Object get(Object target, String name) {
        Method method = PUBLIC_METHODS.get(target.getClass()).computeIfAbsent(name, unused -> {
            try {
                Method found = target.getClass().getMethod(name);
                found.trySetAccessible();
                return found;
            } catch (NoSuchMethodException e) {
                throw new LinkageError(target.getClass().getName() + " has no method " + name, e);
            }
        });
        try {
            return method.invoke(target);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(name + " failed", e);
        }
    }

    /** The value of the object's only field of this type, if it has one and lets it be read. */
    static <T> Optional<T> onlyField(Object owner, Class<T> type) {
        Field[] fields = Arrays.stream(owner.getClass().getDeclaredFields())
                .filter(field -> type.isAssignableFrom(field.getType()))
                .toArray(Field[]::new);
        try {
            return fields.length == 1 && fields[0].trySetAccessible()
                    ? Optional.ofNullable(type.cast(fields[0].get(owner)))
                    : Optional.empty();
        } catch (IllegalAccessException e) {
            return Optional.empty();
        }
    }
}
