package dev.onceguard.testkit.internal.handle;

import static java.util.stream.Collectors.joining;

import dev.onceguard.Run;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A value as it is now. A fake's own list or counter would change with the next run, and so always equal itself. A class with no
 * {@code equals} is compared by its fields.
 */
public final class Snapshot {

    /** The objects on the way to the current one, and a bound for a value that leads to a whole application. */
    private static final class Walk {
        final Set<Object> inside = Collections.newSetFromMap(new IdentityHashMap<>());
        int fieldsLeft = 100_000;
    }

    private static final int DEEPEST = 12;

    private final String text;
    private final List<Snapshot> parts;

    /** Set where its class has an {@code equals} of its own. */
    private final @Nullable Object value;

    /** Whether nothing can be seen of it. */
    private final boolean opaque;

    private Snapshot(String text, List<Snapshot> parts, @Nullable Object value, boolean opaque) {
        this.text = text;
        this.parts = parts;
        this.value = value;
        this.opaque = opaque;
    }

    public static Snapshot of(@Nullable Object value) {
        return of(value, new Walk());
    }

    /** An argument may be a client or a lazy entity, so it is not opened, and only its own words count. */
    static String ofArguments(List<@Nullable Object> arguments) {
        return arguments.stream()
                .map(each -> each == null || declares(each, "toString") ? String.valueOf(each) : "")
                .collect(joining("\n"));
    }

    private static Snapshot of(@Nullable Object value, Walk path) {
        if (value == null
                || value instanceof CharSequence
                || value instanceof Number
                || value instanceof AtomicBoolean
                || value instanceof Enum) {
            return leaf(String.valueOf(value));
        }
        if (path.inside.size() == DEEPEST || !path.inside.add(value)) {
            return leaf("...");
        }
        try {
            return open(value, path);
        } finally {
            path.inside.remove(value);
        }
    }

    private static Snapshot open(Object value, Walk path) {
        if (value instanceof Run<?> run) {
            return of(run.value(), path);
        } else if (value instanceof AtomicReference<?> reference) {
            return of(reference.get(), path);
        } else if (value instanceof Optional<?> optional) {
            return of(optional.orElse(null), path);
        } else if (value instanceof Map.Entry<?, ?> entry) {
            return named(of(entry.getKey(), path), of(entry.getValue(), path));
        } else if (value instanceof Map<?, ?> map) {
            return group("{", unordered(map.entrySet(), path), "}");
        } else if (value instanceof Set<?> set) {
            return group("[", unordered(set, path), "]");
        } else if (value instanceof Collection<?> list) {
            return group("[", Stream.of(list.toArray()).map(each -> of(each, path)), "]");
        } else if (value.getClass().isArray()) {
            return group(
                    "[", IntStream.range(0, Array.getLength(value)).mapToObj(i -> of(Array.get(value, i), path)), "]");
        }
        boolean hasEquals = declares(value, "equals") && !value.getClass().isRecord();
        boolean hasText = declares(value, "toString");
        List<Snapshot> fields = fieldsOf(value, path);
        if (path.fieldsLeft < 0) {
            return new Snapshot(value.getClass().getSimpleName(), List.of(), null, true);
        }
        if (!fields.isEmpty() && !(hasEquals && hasText)) {
            return group(value.getClass().getSimpleName() + "[", fields.stream(), "]");
        }
        String text = hasText ? value.toString() : value.getClass().getSimpleName();
        return new Snapshot(text, fields, hasEquals ? value : null, !hasEquals && !hasText);
    }

    private static List<Snapshot> fieldsOf(Object value, Walk path) {
        List<Snapshot> fields = new ArrayList<>();
        for (Class<?> type = value.getClass(); type != null; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (!Modifier.isStatic(field.getModifiers())
                        && !field.isSynthetic()
                        && path.fieldsLeft-- > 0
                        && field.trySetAccessible()) {
                    fields.add(named(leaf(field.getName()), of(read(field, value), path)));
                }
            }
        }
        return fields;
    }

    private static @Nullable Object read(Field field, Object owner) {
        try {
            return field.get(owner);
        } catch (IllegalAccessException e) {
            throw new LinkageError("The field was made accessible", e);
        }
    }

    private static boolean declares(Object value, String method) {
        return Stream.of(value.getClass().getMethods())
                .anyMatch(each -> each.getName().equals(method)
                        && each.getParameterCount() == (method.equals("equals") ? 1 : 0)
                        && each.getDeclaringClass() != Object.class);
    }

    private static Stream<Snapshot> unordered(Collection<?> members, Walk path) {
        return Stream.of(members.toArray())
                .map(each -> of(each, path))
                .sorted(Comparator.comparing(Snapshot::toString));
    }

    private static Snapshot leaf(String text) {
        return new Snapshot(text, List.of(), null, false);
    }

    private static Snapshot named(Snapshot name, Snapshot value) {
        return new Snapshot(name + "=" + value, List.of(name, value), null, false);
    }

    private static Snapshot group(String open, Stream<Snapshot> members, String close) {
        List<Snapshot> parts = members.toList();
        return new Snapshot(
                parts.stream().map(Snapshot::toString).collect(joining(", ", open, close)),
                parts,
                null,
                parts.stream().anyMatch(part -> part.opaque));
    }

    /** Whether it is, or lists, an object of which nothing can be seen, and so would equal any other. */
    public boolean isOpaque() {
        return opaque;
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // An object that has changed still equals itself.
    public boolean equals(@Nullable Object other) {
        return other instanceof Snapshot snapshot
                && text.equals(snapshot.text)
                && ((value == null || value == snapshot.value)
                        ? parts.equals(snapshot.parts)
                        : value.equals(snapshot.value));
    }

    @Override
    public int hashCode() {
        return text.hashCode();
    }

    @Override
    public String toString() {
        return text;
    }
}
