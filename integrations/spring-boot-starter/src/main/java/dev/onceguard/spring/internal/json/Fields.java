package dev.onceguard.spring.internal.json;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonProperty;
import dev.onceguard.spring.internal.Types;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.StringUtils;

/**
 * The fields that hold a class's state, by name.
 *
 * @param closed whether it has more state, which reflection cannot reach
 * @param needsConstructor whether it has other fields too, which only a constructor fills
 */
public record Fields(List<Member> members, boolean closed, boolean needsConstructor) {

    /**
     * One field of a class.
     *
     * @param getter set if the field is transient, and so may be filled only when it is asked for
     * @param ignored whether the mapper is told to ignore it
     * @param reference whether it points to entities that are not saved with their owner
     */
    public record Member(String name, Field field, @Nullable Method getter, boolean ignored, boolean reference) {
        public @Nullable Object of(Object owner) {
            return getter == null
                    ? ReflectionUtils.getField(field, owner)
                    : ReflectionUtils.invokeMethod(getter, owner);
        }
    }

    private static final Pattern CACHED_HASH = Pattern.compile("(?i)_*(cached|memoized)?_?hash_?(code)?(cache|value)?");
    private static final Pattern CACHED_TEXT = Pattern.compile("(?i)_*(cached_?(to)?|to)_?string_?(cache|value)?");
    private static final Set<String> DERIVED = Set.of("kotlin.Lazy", "org.slf4j.Logger", "groovy.lang.MetaClass");

    private static final ClassValue<Fields> BY_CLASS = new ClassValue<>() {
        @Override
        protected Fields computeValue(Class<?> type) {
            return find(type);
        }
    };

    public static Fields of(Class<?> type) {
        return BY_CLASS.get(type);
    }

    private static Fields find(Class<?> type) {
        Map<String, Member> members = new TreeMap<>();
        // A proxy's fields say nothing of what its getters return.
        boolean proxy = isProxy(type);
        boolean closed = proxy;
        boolean needsConstructor = false;
        for (Class<?> each = type; each != null && !proxy; each = each.getSuperclass()) {
            for (Field field : each.getDeclaredFields()) {
                if (Modifier.isStatic(field.getModifiers())) {
                    continue;
                }
                if (Declared.isJdk(each) || !field.trySetAccessible()) {
                    closed = true;
                    continue;
                }
                Member member = memberFor(field, members.containsKey(field.getName()));
                if (member == null) {
                    needsConstructor |= !field.getType().isPrimitive();
                } else {
                    members.put(member.name(), member);
                }
            }
        }
        return new Fields(List.copyOf(members.values()), closed, needsConstructor);
    }

    static boolean isProxy(Class<?> type) {
        return Proxy.isProxyClass(type) || !ClassUtils.getUserClass(type).equals(type);
    }

    private static @Nullable Member memberFor(Field field, boolean shadowed) {
        Class<?> owner = field.getDeclaringClass();
        String name = field.getName();
        Method getter = getterOf(field);
        if (name.startsWith("this$")
                || name.startsWith("$$_")
                || Types.isAny(field.getType(), DERIVED)
                || (getter == null && isCache(field))) {
            return null;
        }
        JsonIgnoreProperties listed = owner.getAnnotation(JsonIgnoreProperties.class);
        boolean ignored = isIgnored(field)
                || (getter != null && isIgnored(getter))
                || (listed != null
                        && !listed.allowSetters()
                        && List.of(listed.value()).contains(name));
        // Some mark a field transient only to keep it from Java serialization, and the mapper still fills it.
        boolean isTransient = Modifier.isTransient(field.getModifiers()) && (ignored || !serializesItself(owner));
        if (isTransient && (ignored || (getter == null && !isSettable(field)))) {
            return null;
        }
        return new Member(
                shadowed ? owner.getSimpleName() + "." + name : name,
                field,
                isTransient ? getter : null,
                ignored,
                Entities.isReference(field) || (getter != null && Entities.isReference(getter)));
    }

    private static @Nullable Method getterOf(Field field) {
        return Stream.of("get", "is")
                .map(verb -> ClassUtils.getMethodIfAvailable(
                        field.getDeclaringClass(), verb + StringUtils.capitalize(field.getName()), new Class<?>[0]))
                .filter(method ->
                        method != null && method.getReturnType().equals(field.getType()) && method.trySetAccessible())
                .findFirst()
                .orElse(null);
    }

    private static boolean isSettable(Field field) {
        String setter = "set" + StringUtils.capitalize(field.getName());
        return field.isAnnotationPresent(JsonProperty.class)
                || ReflectionUtils.findMethod(field.getDeclaringClass(), setter, field.getType()) != null;
    }

    private static boolean isIgnored(AnnotatedElement element) {
        JsonIgnore ignore = element.getAnnotation(JsonIgnore.class);
        return ignore != null && ignore.value();
    }

    /** Of {@code hashCode} or {@code toString}, and so filled in one arrival and not in another. */
    private static boolean isCache(Field field) {
        boolean hash = ClassUtils.resolvePrimitiveIfNecessary(field.getType()) == Integer.class;
        return (hash ? CACHED_HASH : CACHED_TEXT).matcher(field.getName()).matches()
                && Modifier.isPrivate(field.getModifiers())
                && !field.getDeclaringClass().isRecord()
                && !isSettable(field)
                && declaresAny(field.getDeclaringClass(), Set.of(hash ? "hashCode" : "toString"));
    }

    /** Such a class, as a multimap is, keeps its whole state in transient fields. */
    private static boolean serializesItself(Class<?> type) {
        return declaresAny(type, Set.of("writeObject", "writeReplace", "writeExternal"));
    }

    private static boolean declaresAny(Class<?> type, Set<String> methods) {
        return Stream.of(type.getDeclaredMethods()).anyMatch(method -> methods.contains(method.getName()));
    }
}
