package dev.onceguard.spring.internal.result;

import com.fasterxml.jackson.databind.JavaType;
import dev.onceguard.spring.internal.json.Digest;
import dev.onceguard.spring.internal.json.Entities;
import dev.onceguard.spring.internal.json.Fields;
import dev.onceguard.spring.internal.json.Json;
import dev.onceguard.spring.internal.json.KotlinClass;
import dev.onceguard.spring.internal.json.Opener;
import dev.onceguard.spring.internal.json.Part;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ObjectUtils;

/** A result as its first caller gets it, to compare a replay with. Here a number's class and scale count. */
final class FirstAnswer extends Digest {

    /** Stands for a Kotlin {@code object}. Code knows one by its identity, so a mapper's copy of it is another value. */
    private record Singleton(String type) {}

    private final JavaType declared;
    private final byte[] expected;

    /** Lazy associations that nobody loaded. They are no part of the answer, and a replay has them null or empty. */
    private final Set<Fields.Member> unloaded = new HashSet<>();

    private boolean hasOrderedSet;
    private boolean surveyed;

    FirstAnswer(Object value, JavaType declared, Json json) throws Exception {
        super(json);
        this.declared = declared;
        byte[] survey = digestOf(value);
        surveyed = true;
        this.expected = hasOrderedSet || !unloaded.isEmpty() ? digestOf(value) : survey;
    }

    boolean isSameAs(@Nullable Object replay) throws Exception {
        return Arrays.equals(expected, digestOf(replay));
    }

    boolean hasUnloadedAssociation() {
        return !unloaded.isEmpty();
    }

    /** Returns one that the application has not told its mapper to ignore. */
    Optional<Field> unloadedAssociation() {
        return unloaded.stream()
                .filter(member -> !member.ignored())
                .map(Fields.Member::field)
                .findAny();
    }

    private byte[] digestOf(@Nullable Object value) throws Exception {
        return of(List.of(new Part("result", value, declared)));
    }

    @Override
    protected @Nullable Object normal(@Nullable Object value) {
        boolean singleton = value != null
                && value == KotlinClass.singletonOf(value.getClass()).orElse(null);
        return value != null && singleton ? new Singleton(value.getClass().getName()) : value;
    }

    @Override
    protected @Nullable Part partFor(Object owner, Fields.Member member, JavaType type) {
        Object value = member.of(owner);
        if (Entities.isUnloaded(value)) {
            unloaded.add(member);
            return null;
        }
        if (value != null
                && value.getClass().isHidden()
                && Modifier.isFinal(member.field().getModifiers())) {
            // A lambda, such as a comparator. If the replay has the same one, its constructor put it there.
            return new Part(member.name(), value.getClass().getName());
        }
        return unloaded.contains(member) && ObjectUtils.isEmpty(value) ? null : new Part(member.name(), value, type);
    }

    @Override
    protected boolean opens(Opener opener) {
        return !opener.envelope();
    }

    /** A mapper reads a set as a HashSet, which would lose the order that the method gave it. */
    @Override
    protected boolean orderCounts(Set<?> set) {
        hasOrderedSet |=
                !surveyed && set.size() > 1 && (set instanceof LinkedHashSet<?> || set instanceof SortedSet<?>);
        return surveyed && hasOrderedSet;
    }
}
