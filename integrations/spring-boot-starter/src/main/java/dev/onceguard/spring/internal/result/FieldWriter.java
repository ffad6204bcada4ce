package dev.onceguard.spring.internal.result;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JavaType;
import dev.onceguard.spring.internal.Types;
import dev.onceguard.spring.internal.json.Declared;
import dev.onceguard.spring.internal.json.Entities;
import dev.onceguard.spring.internal.json.Fields;
import dev.onceguard.spring.internal.json.Json;
import dev.onceguard.spring.internal.json.KotlinClass;
import dev.onceguard.spring.internal.json.Opener;
import dev.onceguard.spring.internal.json.Scalar;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanUtils;
import org.springframework.util.ObjectUtils;

/**
 * Writes a result field by field, for one that the mapper would not bring back. {@link FieldReader} reads it.
 *
 * <p>The form is {@link #PREFIX} and then JSON, in which a value is null, a string, or an array of a kind and its content:
 *
 * <pre>
 * ["java.lang.Long", text]           any {@link Scalar}
 * ["list" | "set" | "array", [...]]
 * ["map", [key, value, ...]]
 * ["optional", value]
 * ["enum", constant, class]          a class is named by {@link Declared#nameOf}
 * ["object", {field: value}, class]
 * ["singleton", null, class]         a Kotlin object
 * ["protobuf", base64, class]
 * ["mapped", base64]                 what the mapper writes, where the fields are closed
 * ["seen", n]                        the n-th object again, counted from 0
 * ["unloaded"]                       a lazy association
 * </pre>
 */
final class FieldWriter {

    /** No JSON starts so. A node of the first release therefore answers 410, and cannot misread what follows. */
    static final String PREFIX = "!fields1 ";

    private final Json json;
    private final IdentityHashMap<Object, Integer> seen = new IdentityHashMap<>();

    private FieldWriter(Json json) {
        this.json = json;
    }

    static byte[] write(Object value, JavaType declared, Json json) throws Exception {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        out.write(PREFIX.getBytes(UTF_8));
        Json.PLAIN.writeValue(out, new FieldWriter(json).node(value, declared));
        return out.toByteArray();
    }

    private @Nullable Object node(@Nullable Object given, JavaType declared) throws Exception {
        Object value = Entities.unproxied(given);
        if (value == null || value instanceof String) {
            return value;
        }
        Class<?> type = value.getClass();
        Scalar scalar = Scalar.of(type);
        Opener opener = Opener.of(type);
        if (scalar != null) {
            return List.of(scalar.name(), scalar.text().apply(value));
        } else if (value instanceof Enum<?> constant) {
            return List.of("enum", constant.name(), Declared.nameOf(constant.getDeclaringClass(), declared));
        } else if (value instanceof Optional<?> optional) {
            return Arrays.asList("optional", node(optional.orElse(null), Declared.elementOf(declared)));
        } else if (type.isArray()) {
            return List.of("array", nodes(Arrays.asList(ObjectUtils.toObjectArray(value)), declared));
        } else if (value instanceof Collection<?> elements) {
            return List.of(value instanceof Set<?> ? "set" : "list", nodes(elements, declared));
        } else if (value instanceof Map<?, ?> map) {
            return List.of("map", entries(map, declared));
        } else if (KotlinClass.singletonOf(type).isPresent()) {
            return Arrays.asList("singleton", null, Declared.nameOf(type, declared));
        } else if (opener != null && opener.type().equals(Opener.PROTOBUF)) {
            Object bytes = requireNonNull(Types.call(value, Opener.PROTOBUF, "toByteArray"));
            return List.of("protobuf", bytes, Declared.nameOf(type, declared));
        } else if (Fields.of(type).closed() || (opener != null && opener.type().endsWith(".JsonNode"))) {
            return List.of("mapped", json.codec(declared.getRawClass()).encode(value));
        }
        Integer earlier = seen.putIfAbsent(value, seen.size());
        return earlier != null
                ? List.of("seen", earlier)
                : List.of("object", fields(value, Declared.narrowed(declared, type)), Declared.nameOf(type, declared));
    }

    private List<@Nullable Object> nodes(Collection<?> elements, JavaType declared) throws Exception {
        List<@Nullable Object> nodes = new ArrayList<>();
        for (Object element : elements) {
            nodes.add(node(element, Declared.elementOf(declared)));
        }
        return nodes;
    }

    private List<@Nullable Object> entries(Map<?, ?> map, JavaType declared) throws Exception {
        List<@Nullable Object> nodes = new ArrayList<>();
        for (Map.Entry<?, ?> entry : map.entrySet()) {
            nodes.add(node(entry.getKey(), Declared.keyOf(declared)));
            nodes.add(node(entry.getValue(), Declared.elementOf(declared)));
        }
        return nodes;
    }

    /** Scalars first, so that an object has its hash code by the time that a cycle puts it into a set. */
    private Map<String, @Nullable Object> fields(Object owner, JavaType type) throws Exception {
        List<Fields.Member> members =
                new ArrayList<>(Fields.of(owner.getClass()).members());
        members.sort(Comparator.comparing(
                member -> !BeanUtils.isSimpleValueType(member.field().getType())));
        Map<String, @Nullable Object> nodes = new LinkedHashMap<>();
        for (Fields.Member member : members) {
            Object value = member.of(owner);
            nodes.put(
                    member.name(),
                    Entities.isUnloaded(value) ? List.of("unloaded") : node(value, Declared.typeOf(member, type)));
        }
        return nodes;
    }
}
