package dev.onceguard.spring.internal.result;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JavaType;
import com.fasterxml.jackson.databind.JsonNode;
import dev.onceguard.spring.internal.json.Declared;
import dev.onceguard.spring.internal.json.Fields;
import dev.onceguard.spring.internal.json.Json;
import dev.onceguard.spring.internal.json.KotlinClass;
import dev.onceguard.spring.internal.json.Scalar;
import dev.onceguard.spring.internal.json.UnfitValueException;
import java.lang.reflect.Array;
import java.lang.reflect.Modifier;
import java.lang.reflect.RecordComponent;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanUtils;
import org.springframework.core.CollectionFactory;
import org.springframework.objenesis.SpringObjenesis;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Reads what {@link FieldWriter} wrote. It makes only values that fit the declared type. */
final class FieldReader {

    private static final byte[] PREFIX = FieldWriter.PREFIX.getBytes(UTF_8);
    private static final SpringObjenesis OBJENESIS = new SpringObjenesis();

    private final Json json;
    private final List<@Nullable Object> seen = new ArrayList<>();

    private FieldReader(Json json) {
        this.json = json;
    }

    static boolean reads(byte[] stored) {
        return stored.length >= PREFIX.length && Arrays.equals(stored, 0, PREFIX.length, PREFIX, 0, PREFIX.length);
    }

    static Object read(byte[] stored, JavaType declared, Json json) throws Exception {
        JsonNode root = Json.PLAIN.readTree(stored, PREFIX.length, stored.length - PREFIX.length);
        return requireNonNull(new FieldReader(json).value(root, declared));
    }

    static boolean canMake(Class<?> type) {
        Fields fields = Fields.of(type);
        return !Modifier.isAbstract(type.getModifiers())
                && !fields.closed()
                && (!fields.needsConstructor()
                        || type.isRecord()
                        || hasPlainConstructor(type)
                        || primaryOf(type).isPresent());
    }

    private @Nullable Object value(JsonNode node, JavaType declared) throws Exception {
        if (node.isNull()) {
            return null;
        }
        Object value = node.isTextual() ? node.textValue() : tagged(node, declared);
        if (!ClassUtils.isAssignableValue(declared.getRawClass(), value)) {
            throw new UnfitValueException("a " + declared.getRawClass().getName() + " cannot be made again");
        }
        return value;
    }

    private Object tagged(JsonNode node, JavaType declared) throws Exception {
        String kind = node.path(0).asText();
        JsonNode content = node.path(1);
        Class<?> type = Declared.subtype(node.path(2).asText(), declared);
        return switch (kind) {
            case "list", "set" -> collection(kind.equals("set"), content, declared);
            case "array" -> array(content, declared);
            case "map" -> map(content, declared);
            case "optional" -> Optional.ofNullable(value(content, Declared.elementOf(declared)));
            case "enum" -> constant(type, content.asText());
            case "object" -> object(content, Declared.narrowed(declared, type));
            case "singleton" -> KotlinClass.singletonOf(type).orElseThrow();
            case "protobuf" -> type.getMethod("parseFrom", byte[].class).invoke(null, (Object) content.binaryValue());
            case "mapped" -> json.codec(declared.getRawClass()).decode(content.binaryValue());
            case "seen" -> requireNonNull(seen.get(content.intValue()));
            default -> requireNonNull(Scalar.named(kind)).parser().apply(content.asText());
        };
    }

    private static Object constant(Class<?> type, String name) {
        return Stream.of(type.getEnumConstants())
                .filter(constant -> ((Enum<?>) constant).name().equals(name))
                .findFirst()
                .orElseThrow();
    }

    private Collection<@Nullable Object> collection(boolean set, JsonNode nodes, JavaType declared) throws Exception {
        JavaType element = Declared.elementOf(declared);
        Collection<@Nullable Object> elements = set ? new LinkedHashSet<>() : new ArrayList<>();
        if (!declared.getRawClass().isInstance(elements)) {
            elements = declared.hasRawClass(Queue.class) || declared.hasRawClass(Deque.class)
                    ? new ArrayDeque<>()
                    : CollectionFactory.createCollection(declared.getRawClass(), element.getRawClass(), nodes.size());
        }
        for (JsonNode node : nodes) {
            elements.add(value(node, element));
        }
        return elements;
    }

    private Object array(JsonNode nodes, JavaType declared) throws Exception {
        JavaType element = Declared.elementOf(declared);
        Object array = Array.newInstance(element.getRawClass(), nodes.size());
        for (int i = 0; i < nodes.size(); i++) {
            Array.set(array, i, value(nodes.get(i), element));
        }
        return array;
    }

    private Map<@Nullable Object, @Nullable Object> map(JsonNode nodes, JavaType declared) throws Exception {
        JavaType key = Declared.keyOf(declared);
        Map<@Nullable Object, @Nullable Object> map = new LinkedHashMap<>();
        if (!declared.getRawClass().isInstance(map)) {
            map = declared.hasRawClass(ConcurrentMap.class)
                    ? new ConcurrentHashMap<>()
                    : CollectionFactory.createMap(declared.getRawClass(), key.getRawClass(), nodes.size() / 2);
        }
        for (int i = 0; i < nodes.size(); i += 2) {
            map.put(value(nodes.get(i), key), value(nodes.get(i + 1), Declared.elementOf(declared)));
        }
        return map;
    }

    private Object object(JsonNode nodes, JavaType declared) throws Exception {
        Class<?> type = declared.getRawClass();
        if (!canMake(type)) {
            throw new UnfitValueException(type.getName() + " has no constructor without parameters");
        }
        int number = seen.size();
        KotlinClass.Primary primary = primaryOf(type)
                .filter(each -> Fields.of(type).needsConstructor()
                        || !each.parameters().stream().allMatch(nodes::has))
                .orElse(null);
        Object object = type.isRecord() || primary != null ? null : blank(type);
        seen.add(object);
        Map<String, Fields.Member> unread = new HashMap<>();
        Fields.of(type).members().forEach(member -> unread.put(member.name(), member));
        Map<String, @Nullable Object> components = new HashMap<>();
        boolean lost = false;
        for (Map.Entry<String, JsonNode> node : nodes.properties()) {
            Fields.Member member = unread.remove(node.getKey());
            if (member == null) {
                lost |= !node.getValue().isNull();
                skip(node.getValue());
            } else if (!node.getValue().path(0).asText().equals("unloaded")) {
                Object value = value(node.getValue(), Declared.typeOf(member, declared));
                if (object == null) {
                    components.put(member.name(), value);
                } else {
                    member.set(object, value);
                }
            }
        }
        if (lost && !unread.isEmpty()) {
            throw new UnfitValueException("a field of " + type.getName() + " may have been renamed");
        }
        if (object == null) {
            object = primary == null || type.isRecord() ? record(type, components) : constructed(primary, components);
        }
        seen.set(number, object);
        return object;
    }

    /** Only a Kotlin class's constructor makes its delegates, and knows the default of a property that is new in this release. */
    private static Optional<KotlinClass.Primary> primaryOf(Class<?> type) {
        List<String> members =
                Fields.of(type).members().stream().map(Fields.Member::name).toList();
        return KotlinClass.primaryOf(type)
                .filter(primary -> !primary.parameters().isEmpty() && members.containsAll(primary.parameters()));
    }

    private static Object constructed(KotlinClass.Primary primary, Map<String, @Nullable Object> values)
            throws ReflectiveOperationException {
        Object object = primary.call(values);
        for (Fields.Member member : Fields.of(object.getClass()).members()) {
            if (values.containsKey(member.name())) {
                member.set(object, values.get(member.name()));
            }
        }
        return object;
    }

    /** The objects in a field that has since been removed still take their numbers. */
    private void skip(JsonNode node) {
        if (node.isObject()) {
            seen.add(null);
        }
        node.forEach(this::skip);
    }

    private static Object blank(Class<?> type) throws ReflectiveOperationException {
        return hasPlainConstructor(type)
                ? ReflectionUtils.accessibleConstructor(type).newInstance()
                : OBJENESIS.newInstance(type);
    }

    private static Object record(Class<?> type, Map<String, @Nullable Object> values) throws NoSuchMethodException {
        RecordComponent[] components = type.getRecordComponents();
        return BeanUtils.instantiateClass(
                type.getDeclaredConstructor(
                        Stream.of(components).map(RecordComponent::getType).toArray(Class<?>[]::new)),
                Stream.of(components).map(each -> values.get(each.getName())).toArray());
    }

    private static boolean hasPlainConstructor(Class<?> type) {
        return Stream.of(type.getDeclaredConstructors()).anyMatch(each -> each.getParameterCount() == 0);
    }
}
