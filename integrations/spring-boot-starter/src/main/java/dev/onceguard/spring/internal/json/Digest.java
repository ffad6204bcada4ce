package dev.onceguard.spring.internal.json;

import com.fasterxml.jackson.databind.JavaType;
import dev.onceguard.internal.format.Bytes;
import dev.onceguard.spring.internal.Types;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.ObjectUtils;
import org.springframework.util.function.ThrowingConsumer;

/**
 * The SHA-256 of all that code can see of a value, whatever its mapper writes. It is the same in every JVM: it takes no
 * hash code, no collection's class, and no order from a set or a map. Records hold the digests of requests, so what goes
 * into those must not change. Not thread-safe.
 */
public abstract class Digest {

    private static final int MAX_DEPTH = 1000;

    /** A graph with many cycles has exponentially many paths. */
    private static final int MAX_VALUES = 5_000_000;

    /** Reading one would use it up, or it is no data. */
    private static final Set<String> NOT_DATA = Set.of(
            "java.io.InputStream",
            "java.io.OutputStream",
            "java.io.Reader",
            "java.io.Writer",
            "java.lang.ClassLoader",
            "java.lang.Thread",
            "java.nio.channels.Channel",
            "java.sql.Connection",
            "java.util.Iterator",
            "java.util.concurrent.CompletionStage",
            "java.util.concurrent.Flow$Publisher",
            "java.util.concurrent.Future",
            "java.util.stream.BaseStream",
            "jakarta.persistence.EntityManager",
            "jakarta.servlet.http.Part",
            "kotlin.Function",
            "kotlin.coroutines.Continuation",
            "kotlin.sequences.Sequence",
            "kotlinx.coroutines.Job",
            "kotlinx.coroutines.channels.ReceiveChannel",
            "kotlinx.coroutines.flow.Flow",
            "org.reactivestreams.Publisher");

    private static final ClassValue<Boolean> IS_DATA = new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
            boolean function = Declared.isJdk(type) && type.isAnnotationPresent(FunctionalInterface.class);
            return !function && !type.isHidden() && !Types.isAny(type, NOT_DATA);
        }
    };

    private final Json json;
    private final IdentityHashMap<Object, Integer> ancestors = new IdentityHashMap<>();
    private MessageDigest out = Bytes.sha256();
    private int values;

    public Digest(Json json) {
        this.json = json;
    }

    /** Returns what stands for a value. */
    protected abstract @Nullable Object normal(@Nullable Object value);

    /** Returns what counts of a field, or null for nothing. */
    protected abstract @Nullable Part partFor(Object owner, Fields.Member member, JavaType declared);

    protected abstract boolean opens(Opener opener);

    protected abstract boolean orderCounts(Set<?> set);

    static boolean isData(Class<?> type) {
        return IS_DATA.get(type);
    }

    public final byte[] of(List<Part> parts) throws Exception {
        out = Bytes.sha256();
        values = 0;
        ancestors.clear();
        addParts(parts);
        return out.digest();
    }

    /** A null is as good as absent, so that a release can add a field between a call and its retry. */
    private void addParts(List<Part> parts) throws Exception {
        for (Part part : parts) {
            Object value = normal(Entities.unproxied(part.value()));
            if (value != null) {
                text("part", part.name());
                add(value, part.declared());
            }
        }
        text("end", "");
    }

    private void add(@Nullable Object given, JavaType declared) throws Exception {
        Object value = normal(Entities.unproxied(given));
        if (++values > MAX_VALUES || ancestors.size() > MAX_DEPTH) {
            throw new UnfitValueException(
                    "it has over " + MAX_VALUES + " values, or is nested over " + MAX_DEPTH + " deep");
        }
        Scalar scalar = value == null ? null : Scalar.of(value.getClass());
        if (value == null) {
            text("null", "");
        } else if (value instanceof byte[] bytes) {
            text("bytes", Integer.toString(bytes.length));
            out.update(bytes);
        } else if (scalar != null) {
            text(scalar.name(), scalar.text().apply(value));
        } else if (value instanceof Enum<?> constant) {
            text("enum " + Declared.nameOf(constant.getDeclaringClass(), declared), constant.name());
        } else if (ancestors.containsKey(value)) {
            text("cycle", Integer.toString(ancestors.size() - ancestors.get(value)));
        } else {
            ancestors.put(value, ancestors.size());
            addComposite(value, declared);
            ancestors.remove(value);
        }
    }

    private void addComposite(Object value, JavaType declared) throws Exception {
        Opener opener = Opener.of(value.getClass());
        if (opener != null && opens(opener)) {
            text("opened", opener.type());
            addParts(opener.content().of(value, declared));
        } else if (value instanceof Optional<?> optional) {
            text("optional", "");
            add(optional.orElse(null), Declared.elementOf(declared));
        } else if (value.getClass().isArray()) {
            addInOrder("array", Arrays.asList(ObjectUtils.toObjectArray(value)), declared);
        } else if (value instanceof Map<?, ?> || value instanceof Collection<?>) {
            addContainer(value, declared);
        } else {
            addObject(value, declared);
        }
    }

    private void addContainer(Object value, JavaType declared) throws Exception {
        if (value instanceof Map<?, ?> map) {
            addInAnyOrder("map", map.entrySet(), entry -> {
                add(entry.getKey(), Declared.keyOf(declared));
                add(entry.getValue(), Declared.elementOf(declared));
            });
        } else if (value instanceof Set<?> set && !orderCounts(set)) {
            addInAnyOrder("set", set, element -> add(element, Declared.elementOf(declared)));
        } else {
            addInOrder(value instanceof Set<?> ? "set in order" : "list", (Collection<?>) value, declared);
        }
        // Fields that are added to an ArrayList are data. Those of any other collection are how it is built.
        Class<?> base = value.getClass();
        while (!Declared.isJdk(base)) {
            base = base.getSuperclass();
        }
        boolean extended = base != Object.class && !Modifier.isAbstract(base.getModifiers());
        addParts(extended && !Declared.isJdk(value.getClass()) ? fieldsOf(value, declared) : List.of());
    }

    private void addObject(Object value, JavaType declared) throws Exception {
        Class<?> type = value.getClass();
        if (!isData(type)) {
            throw new UnfitValueException("it holds a " + type.getName() + ", which is not data");
        }
        boolean unnamed = Proxy.isProxyClass(type) || !type.getModule().isExported(type.getPackageName());
        text(
                "object",
                unnamed && Fields.of(type).closed() ? "" : Declared.nameOf(ClassUtils.getUserClass(type), declared));
        addParts(fieldsOf(value, declared));
        if (Fields.of(type).closed()) {
            Object written = Json.PLAIN.readValue(json.write(value), Object.class);
            if (Map.of().equals(written)) {
                throw new UnfitValueException("it holds a " + type.getName() + ", whose content cannot be read");
            }
            add(written, Declared.ANYTHING);
        }
    }

    private List<Part> fieldsOf(Object value, JavaType declared) {
        JavaType owner = Declared.narrowed(declared, value.getClass());
        List<Part> parts = new ArrayList<>();
        for (Fields.Member member : Fields.of(value.getClass()).members()) {
            Part part = partFor(value, member, Declared.typeOf(member, owner));
            if (part != null) {
                parts.add(part);
            }
        }
        return parts;
    }

    private void addInOrder(String kind, Collection<?> elements, JavaType declared) throws Exception {
        text(kind, Integer.toString(elements.size()));
        for (Object element : elements) {
            add(element, Declared.elementOf(declared));
        }
    }

    private <T> void addInAnyOrder(String kind, Collection<T> elements, ThrowingConsumer<T> adder) throws Exception {
        MessageDigest whole = out;
        List<byte[]> digests = new ArrayList<>();
        out = Bytes.sha256();
        for (T element : elements) {
            adder.acceptWithException(element);
            digests.add(out.digest());
        }
        out = whole;
        digests.sort(Arrays::compare);
        text(kind, Integer.toString(digests.size()));
        digests.forEach(whole::update);
    }

    /** In UTF-16, since UTF-8 would make all lone surrogates equal. */
    private void text(String kind, String text) {
        ByteBuffer bytes = ByteBuffer.allocate(8 + 2 * (kind.length() + text.length()));
        bytes.putInt(kind.length())
                .putInt(text.length())
                .asCharBuffer()
                .put(kind)
                .put(text);
        out.update(bytes.array());
    }
}
