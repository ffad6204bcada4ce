package dev.onceguard.spring.internal.json;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanUtils;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.core.KotlinDetector;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.StringUtils;

/** What Kotlin's compiler makes of objects, constructors and properties. It names no type of Kotlin's, which may be absent. */
public final class KotlinClass {

    /** A primary constructor, and the names of its parameters. */
    public record Primary(Constructor<?> constructor, List<String> parameters) {

        /** A parameter that has no entry gets its default value. */
        public Object call(Map<String, @Nullable Object> values) throws ReflectiveOperationException {
            Object[] arguments = parameters.stream().map(values::get).toArray();
            // Spring knows the defaults, but not the bare content that a field holds of a value class.
            return values.keySet().containsAll(parameters)
                    ? constructor.newInstance(Arrays.copyOf(arguments, constructor.getParameterCount()))
                    : BeanUtils.instantiateClass(constructor, arguments);
        }
    }

    /** Ends the parameters of a constructor that takes a value class. */
    private static final String MARKER = "kotlin.jvm.internal.DefaultConstructorMarker";

    private static final ClassValue<Optional<Field>> INSTANCES = new ClassValue<>() {
        @Override
        protected Optional<Field> computeValue(Class<?> type) {
            // Kotlin's empty list is an object too, but any other empty list equals it.
            if (!KotlinDetector.isKotlinType(type)
                    || Collection.class.isAssignableFrom(type)
                    || Map.class.isAssignableFrom(type)) {
                return Optional.empty();
            }
            Class<?> outer = type.getDeclaringClass();
            return constant(type, "INSTANCE", type)
                    .or(() -> outer == null ? Optional.empty() : constant(outer, type.getSimpleName(), type));
        }
    };

    private static final ClassValue<Optional<Primary>> PRIMARIES = new ClassValue<>() {
        @Override
        protected Optional<Primary> computeValue(Class<?> type) {
            boolean ordinary = KotlinDetector.isKotlinType(type)
                    && type.getCanonicalName() != null
                    && !KotlinDetector.isInlineClass(type);
            Constructor<?> constructor = ordinary ? BeanUtils.findPrimaryConstructor(type) : null;
            String[] names =
                    constructor == null ? null : new DefaultParameterNameDiscoverer().getParameterNames(constructor);
            if (constructor == null || names == null || !constructor.trySetAccessible()) {
                return Optional.empty();
            }
            long taken = Stream.of(constructor.getParameterTypes())
                    .filter(each -> !each.getName().equals(MARKER))
                    .count();
            return taken == names.length ? Optional.of(new Primary(constructor, List.of(names))) : Optional.empty();
        }
    };

    private KotlinClass() {}

    /** Returns the one instance of an {@code object} or a companion. */
    public static Optional<Object> singletonOf(Class<?> type) {
        return INSTANCES.get(type).map(field -> ReflectionUtils.getField(field, null));
    }

    public static Optional<Primary> primaryOf(Class<?> type) {
        return PRIMARIES.get(type);
    }

    /** Kotlin reads {@code isPaid} with {@code isPaid()}, and adds a hash or a module's name to some getters. */
    public static Optional<Method> getterOf(Class<?> type, String property) {
        return accessor(type, hasIsPrefix(property) ? property : "get" + StringUtils.capitalize(property), 0);
    }

    static Optional<Method> setterOf(Class<?> type, String property) {
        return accessor(
                type, "set" + (hasIsPrefix(property) ? property.substring(2) : StringUtils.capitalize(property)), 1);
    }

    /** Returns a {@code Lazy} that has its value. */
    static Object lazyOf(Object value, Class<?> beside) {
        Class<?> lazies = ClassUtils.resolveClassName("kotlin.LazyKt", beside.getClassLoader());
        Method lazyOf = ClassUtils.getMethod(lazies, "lazyOf", Object.class);
        ReflectionUtils.makeAccessible(lazyOf);
        return requireNonNull(ReflectionUtils.invokeMethod(lazyOf, null, value));
    }

    private static boolean hasIsPrefix(String property) {
        return property.matches("is[^a-z].*");
    }

    private static Optional<Method> accessor(Class<?> type, String name, int parameters) {
        return Stream.of(KotlinDetector.isKotlinType(type) ? type.getMethods() : new Method[0])
                .filter(method -> method.getName().split("[-$]", 2)[0].equals(name))
                .filter(method -> method.getParameterCount() == parameters && !method.isSynthetic())
                .filter(method -> !Modifier.isStatic(method.getModifiers()) && method.trySetAccessible())
                .findAny();
    }

    /** A companion's {@code val INSTANCE} compiles to such a field too, in a class that has other instances. */
    private static Optional<Field> constant(Class<?> holder, String name, Class<?> type) {
        boolean takesNothing = Stream.of(type.getDeclaredConstructors())
                .allMatch(each -> each.isSynthetic()
                        || (each.getParameterCount() == 0 && Modifier.isPrivate(each.getModifiers())));
        boolean stateless =
                Stream.of(type.getDeclaredFields()).allMatch(each -> Modifier.isStatic(each.getModifiers()));
        return Stream.of(holder.getDeclaredFields())
                .filter(field -> takesNothing && stateless && field.getName().equals(name) && field.getType() == type)
                .filter(field -> Modifier.isStatic(field.getModifiers()) && field.trySetAccessible())
                .findAny();
    }
}
