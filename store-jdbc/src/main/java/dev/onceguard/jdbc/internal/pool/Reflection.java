package dev.onceguard.jdbc.internal.pool;

import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** Talks to libraries that the application may have, and that this module does not depend on. */
public final class Reflection {

    private static final class Methods extends ClassValue<Map<String, Method>> {
        @Override
        protected Map<String, Method> computeValue(Class<?> type) {
            return new ConcurrentHashMap<>();
        }
    }

    private static final Methods PUBLIC_METHODS = new Methods();
    private static final Methods DECLARED_METHODS = new Methods();

    private Reflection() {}

    public static Optional<Class<?>> load(String name) {
        try {
            return Optional.of(Class.forName(name, false, Reflection.class.getClassLoader()));
        } catch (ClassNotFoundException | LinkageError absent) {
            return Optional.empty();
        }
    }

    /** Sources that are written by hand often throw here, and so do routers on a thread that has no tenant. */
    public static Optional<DataSource> unwrap(DataSource source, Class<?> type) {
        try {
            Object found = type.isInstance(source) ? source : source.isWrapperFor(type) ? source.unwrap(type) : null;
            return type.isInstance(found) ? Optional.of((DataSource) found) : Optional.empty();
        } catch (SQLException | RuntimeException e) {
            return Optional.empty();
        }
    }

    /** Calls a method that {@code type} declares without parameters. The target is null if it is static. */
    public static Object call(Class<?> type, @Nullable Object target, String name) {
        try {
            Method method = DECLARED_METHODS.get(type).get(name);
            if (method == null) {
                method = type.getDeclaredMethod(name);
                method.setAccessible(true);
                DECLARED_METHODS.get(type).put(name, method);
            }
            return method.invoke(target);
        } catch (InvocationTargetException e) {
            throw e.getCause() instanceof RuntimeException thrown ? thrown : new IllegalStateException(e.getCause());
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(type.getName() + " has no method " + name, e);
        }
    }

    /** Calls a public method without parameters, which may return null. */
    static Object get(Object target, String name) throws SQLException {
        return invoke(publicMethod(target, name), target);
    }

    static boolean has(Object target, String name) {
        return Stream.of(target.getClass().getMethods())
                .anyMatch(method -> method.getName().equals(name));
    }

    static Object getWithin(Object target, String name, long millis) throws SQLException {
        return invoke(publicMethod(target, name, long.class), target, millis);
    }

    /** Calls the only public constructor of a class that is a neighbour's. Variable arguments are left empty. */
    static Object create(Object neighbour, String className, Object... arguments) {
        try {
            Constructor<?> constructor = Class.forName(
                            className, true, neighbour.getClass().getClassLoader())
                    .getConstructors()[0];
            Object[] all = Arrays.copyOf(arguments, constructor.getParameterCount());
            if (constructor.isVarArgs()) {
                all[all.length - 1] =
                        Array.newInstance(constructor.getParameterTypes()[all.length - 1].componentType(), 0);
            }
            return constructor.newInstance(all);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(className + " cannot be created", e);
        }
    }

    /** No class is asked for two methods of one name. */
    private static Method publicMethod(Object target, String name, Class<?>... parameters) {
        return PUBLIC_METHODS.get(target.getClass()).computeIfAbsent(name, unused -> {
            try {
                Method found = target.getClass().getMethod(name, parameters);
                found.trySetAccessible();
                return found;
            } catch (NoSuchMethodException e) {
                throw new LinkageError(target.getClass().getName() + " has no method " + name, e);
            }
        });
    }

    private static Object invoke(Method method, Object target, Object... arguments) throws SQLException {
        try {
            return method.invoke(target, arguments);
        } catch (InvocationTargetException e) {
            throw e.getCause() instanceof SQLException thrown ? thrown : new SQLException(e.getCause());
        } catch (IllegalAccessException e) {
            throw new LinkageError(method + " cannot be called", e);
        }
    }

    /** The value of the object's only field of this type, if it has one and lets it be read. */
    public static <T> Optional<T> onlyField(Object owner, Class<T> type) {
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
