package dev.onceguard.spring.internal.json;

import static java.util.Objects.requireNonNull;

import dev.onceguard.spring.internal.Types;
import java.lang.reflect.AnnotatedElement;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.lang.Contract;

/** Sees through JPA's associations and Hibernate's lazy loading, neither of which need be present. */
public final class Entities {

    private static final String JPA = "jakarta.persistence.";
    private static final String PROXY = "org.hibernate.proxy.HibernateProxy";
    private static final String COLLECTION = "org.hibernate.collection.spi.PersistentCollection";

    /** Which of the two a class is, if any. */
    private static final ClassValue<String> LAZY = new ClassValue<>() {
        @Override
        protected String computeValue(Class<?> type) {
            return Stream.of(PROXY, COLLECTION)
                    .filter(name -> Types.isAny(type, Set.of(name)))
                    .findFirst()
                    .orElse("");
        }
    };

    private Entities() {}

    /** Loads the entity if it must. */
    public static @Nullable Object unproxied(@Nullable Object value) {
        return is(value, PROXY) ? askProxy(value, "getImplementation") : value;
    }

    public static boolean isUnloaded(@Nullable Object value) {
        return is(value, PROXY)
                ? Boolean.TRUE.equals(askProxy(value, "isUninitialized"))
                : is(value, COLLECTION) && Boolean.FALSE.equals(Types.call(value, COLLECTION, "wasInitialized"));
    }

    /** Loads a lazy association. Returns false if its session has ended. */
    static boolean load(Object value) {
        try {
            if (is(value, COLLECTION)) {
                var unused = value instanceof Map<?, ?> map ? map.size() : ((Collection<?>) value).size();
            }
            unproxied(value);
            return true;
        } catch (RuntimeException e) {
            if (Types.is(e, "org.hibernate.LazyInitializationException")) {
                return false;
            }
            throw e;
        }
    }

    /** Whether this is an entity's own collection, just as the database has it. */
    static boolean isStoredCollection(@Nullable Object value, Object owner) {
        return is(value, COLLECTION)
                && Types.call(value, COLLECTION, "getOwner") == owner
                && Boolean.FALSE.equals(Types.call(value, COLLECTION, "isDirty"));
    }

    static boolean isReference(AnnotatedElement member) {
        MergedAnnotations marks = MergedAnnotations.from(member);
        return Stream.of("ManyToOne", "OneToOne", "OneToMany", "ManyToMany")
                .map(name -> marks.get(JPA + name))
                .anyMatch(mark -> mark.isPresent() && mark.hasDefaultValue("cascade"));
    }

    /** Without loading it. Null if it has none yet, or one of several fields. */
    public static @Nullable Object idOf(Object entity) {
        List<Fields.Member> ids = Fields.of(
                        is(entity, PROXY)
                                ? (Class<?>) requireNonNull(askProxy(entity, "getPersistentClass"))
                                : entity.getClass())
                .members()
                .stream()
                .filter(member -> MergedAnnotations.from(member.field()).isPresent(JPA + "Id")
                        || MergedAnnotations.from(member.field()).isPresent(JPA + "EmbeddedId"))
                .toList();
        if (ids.size() != 1) {
            return null;
        }
        return is(entity, PROXY)
                ? askProxy(entity, "getIdentifier")
                : ids.get(0).of(entity);
    }

    @Contract("null, _ -> false")
    private static boolean is(@Nullable Object value, String lazyType) {
        return value != null && LAZY.get(value.getClass()).equals(lazyType);
    }

    private static @Nullable Object askProxy(Object proxy, String question) {
        Object initializer = requireNonNull(Types.call(proxy, PROXY, "getHibernateLazyInitializer"));
        return Types.call(initializer, "org.hibernate.proxy.LazyInitializer", question);
    }
}
