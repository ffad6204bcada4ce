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
import java.lang.reflect.Type;
import java.util.List;
import java.util.Map;
import java.util.Objects;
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
     * @param getter set if the field is transient, and so may be filled only when it is asked for, or holds a Kotlin delegate
     * @param ignored whether the mapper is told to ignore it
     * @param reference whether it points to entities that are not saved with their owner
     */
    public record Member(String name, Field field, @Nullable Method getter, boolean ignored, boolean reference) {
        public @Nullable Object of(Object owner) {
            if (getter == null) {
                return ReflectionUtils.getField(field, owner);
            }
            try {
                return ReflectionUtils.invokeMethod(getter, owner);
            } catch (RuntimeException e) {
                if (isDelegated()) {
                    // It has no value yet, or none in this object.
                    return null;
                }
                throw e;
            }
        }

        public void set(Object owner, @Nullable Object value) throws ReflectiveOperationException {
            if (!isDelegated()) {
                field.set(owner, value);
            } else if (isLazy() && value != null) {
                field.set(owner, KotlinClass.lazyOf(value, field.getType()));
            } else if (!isLazy() && !Objects.equals(value, of(owner))) {
                KotlinClass.setterOf(field.getDeclaringClass(), name)
                        .orElseThrow()
                        .invoke(owner, value);
            }
        }

        /** It follows from the rest of a request. In an answer it may be a time or a random id, which a replay must repeat. */
        boolean isLazy() {
            return field.getType().getName().equals(LAZY);
        }

        Type type() {
            return getter != null && isDelegated() ? getter.getGenericReturnType() : field.getGenericType();
        }

        private boolean isDelegated() {
            return getter != null && field.getName().endsWith(DELEGATE);
        }
    }

    private static final Pattern CACHED_HASH = Pattern.compile("(?i)_*(cached|memoized)?_?hash_?(code)?(cache|value)?");
    private static final Pattern CACHED_TEXT = Pattern.compile("(?i)_*(cached_?(to)?|to)_?string_?(cache|value)?");
    private static final String LAZY = "kotlin.Lazy";
    private static final String DELEGATE = "$delegate";
    private static final Set<String> DERIVED = Set.of(LAZY, "org.slf4j.Logger", "groovy.lang.MetaClass");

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
                    needsConstructor |= member.isDelegated();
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
        Member delegated = shadowed ? null : delegatedMember(field);
        if (delegated != null) {
            return delegated;
        }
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

    /** A property of Kotlin's {@code by lazy} or {@code Delegates}. Its value is the data, and not the code that its field holds. */
    private static @Nullable Member delegatedMember(Field field) {
        if (!field.getName().endsWith(DELEGATE)) {
            return null;
        }
        Class<?> owner = field.getDeclaringClass();
        String name = field.getName().replace(DELEGATE, "");
        Method getter = KotlinClass.getterOf(owner, name).orElse(null);
        if (getter == null) {
            return null;
        }
        Class<?> type = getter.getReturnType();
        boolean counts = switch (field.getType().getName()) {
            // One of its own class would go on for ever.
            case LAZY ->
                !isIgnored(getter)
                        && Digest.isData(type)
                        && !Types.isAny(type, DERIVED)
                        && !type.isAssignableFrom(owner);
            case "kotlin.properties.ReadWriteProperty" ->
                KotlinClass.setterOf(owner, name).isPresent();
            default -> false;
        };
        return counts ? new Member(name, field, getter, isIgnored(getter), false) : null;
    }

    private static @Nullable Method getterOf(Field field) {
        return Stream.of("get", "is")
                .map(verb -> ClassUtils.getMethodIfAvailable(
                        field.getDeclaringClass(), verb + StringUtils.capitalize(field.getName()), new Class<?>[0]))
                .filter(method ->
                        method != null && method.getReturnType().equals(field.getType()) && method.trySetAccessible())
                .findFirst()
                .or(() -> KotlinClass.getterOf(field.getDeclaringClass(), field.getName())
                        .filter(method -> method.getReturnType().equals(field.getType())))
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
                && KotlinClass.primaryOf(field.getDeclaringClass())
                        .filter(primary -> primary.parameters().contains(field.getName()))
                        .isEmpty()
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
