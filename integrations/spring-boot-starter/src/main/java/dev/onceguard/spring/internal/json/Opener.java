package dev.onceguard.spring.internal.json;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JavaType;
import dev.onceguard.spring.internal.Types;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;

/**
 * Takes the content from a library's type whose fields would mislead: they hold a delivery's metadata, a schema or caches.
 *
 * @param envelope whether the content is only the part of it that belongs to a request
 */
public record Opener(String type, boolean envelope, Content content) {

    interface Content {
        List<Part> of(Object value, JavaType declared) throws Exception;
    }

    public static final String PROTOBUF = "com.google.protobuf.MessageLite";

    private static final String RECORD = "org.apache.kafka.clients.consumer.ConsumerRecord";
    private static final String MESSAGE = "org.springframework.messaging.Message";
    private static final String ENTITY = "org.springframework.http.HttpEntity";
    private static final String AVRO = "org.apache.avro.generic.IndexedRecord";

    private static final List<Opener> ALL = List.of(
            new Opener(
                    RECORD,
                    true,
                    (value, declared) -> List.of(
                            new Part("key", Types.call(value, RECORD, "key"), declared.containedTypeOrUnknown(0)),
                            new Part("value", Types.call(value, RECORD, "value"), declared.containedTypeOrUnknown(1)))),
            new Opener(
                    RECORD + "s",
                    true,
                    (value, declared) -> List.of(new Part(
                            "records",
                            StreamSupport.stream(((Iterable<?>) value).spliterator(), false)
                                    .toList()))),
            new Opener(
                    MESSAGE,
                    true,
                    (value, declared) -> List.of(new Part(
                            "payload", Types.call(value, MESSAGE, "getPayload"), Declared.elementOf(declared)))),
            new Opener(
                    ENTITY,
                    true,
                    (value, declared) -> List.of(
                            new Part("body", Types.call(value, ENTITY, "getBody"), Declared.elementOf(declared)),
                            new Part(
                                    "headers",
                                    Headers.counted(requireNonNull(Types.call(value, ENTITY, "getHeaders")))))),
            byGetters("org.springframework.amqp.core.Message", true, "getBody"),
            byGetters("jakarta.jms.TextMessage", true, "getText"),
            new Opener("jakarta.jms.Message", true, (value, declared) -> {
                throw new UnfitValueException("it is a JMS message without a text, in place of its payload");
            }),
            byGetters(
                    "org.springframework.web.multipart.MultipartFile",
                    true,
                    "getBytes",
                    "getContentType",
                    "getOriginalFilename"),
            new Opener(AVRO, false, (value, declared) -> ofAvro(value)),
            byGetters("org.apache.avro.generic.GenericFixed", false, "bytes"),
            new Opener(
                    "org.apache.avro.generic.GenericEnumSymbol",
                    false,
                    (value, declared) -> List.of(new Part("symbol", value.toString()))),
            new Opener(PROTOBUF, false, (value, declared) -> ofProtobuf(value)),
            byGetters("com.google.protobuf.ByteString", false, "toByteArray"),
            new Opener("com.fasterxml.jackson.databind.JsonNode", false, Opener::ofTree),
            new Opener("tools.jackson.databind.JsonNode", false, Opener::ofTree),
            new Opener("java.nio.ByteBuffer", false, (value, declared) -> {
                ByteBuffer buffer = ((ByteBuffer) value).duplicate();
                byte[] bytes = new byte[buffer.remaining()];
                buffer.get(bytes);
                return List.of(new Part("bytes", bytes));
            }),
            byGetters("java.util.concurrent.atomic.AtomicReference", false, "get"),
            byGetters("java.util.Map$Entry", false, "getKey", "getValue"));

    private static final ClassValue<Optional<Opener>> BY_CLASS = new ClassValue<>() {
        @Override
        protected Optional<Opener> computeValue(Class<?> type) {
            return ALL.stream()
                    .filter(each -> Types.isAny(type, Set.of(each.type)))
                    .findFirst();
        }
    };

    public static @Nullable Opener of(Class<?> type) {
        return BY_CLASS.get(type).orElse(null);
    }

    private static Opener byGetters(String type, boolean envelope, String... getters) {
        return new Opener(
                type,
                envelope,
                (value, declared) -> Stream.of(getters)
                        .map(getter -> new Part(getter, Types.call(value, type, getter)))
                        .toList());
    }

    private static List<Part> ofTree(Object node, JavaType declared) throws IOException {
        String text = node.toString();
        return List.of(new Part("tree", text.isEmpty() ? null : Json.PLAIN.readValue(text, Object.class)));
    }

    /** By name, so that a schema may gain an optional field. */
    private static List<Part> ofAvro(Object record) throws ReflectiveOperationException {
        String schemaType = "org.apache.avro.Schema";
        Object schema = requireNonNull(Types.call(record, AVRO, "getSchema"));
        Method get = load(AVRO, record).getMethod("get", int.class);
        List<Part> parts = new ArrayList<>();
        parts.add(new Part("", Types.call(schema, schemaType, "getFullName")));
        for (Object field : (List<?>) requireNonNull(Types.call(schema, schemaType, "getFields"))) {
            parts.add(new Part(
                    String.valueOf(Types.call(field, schemaType + "$Field", "name")),
                    get.invoke(record, Types.call(field, schemaType + "$Field", "pos"))));
        }
        parts.sort(Comparator.comparing(Part::name));
        return parts;
    }

    /** Only deterministic serialization sorts the entries of a map. */
    private static List<Part> ofProtobuf(Object message) throws ReflectiveOperationException {
        byte[] bytes = new byte[(Integer) requireNonNull(Types.call(message, PROTOBUF, "getSerializedSize"))];
        Class<?> stream = load("com.google.protobuf.CodedOutputStream", message);
        Object out = stream.getMethod("newInstance", byte[].class).invoke(null, (Object) bytes);
        stream.getMethod("useDeterministicSerialization").invoke(out);
        load(PROTOBUF, message).getMethod("writeTo", stream).invoke(message, out);
        String described = "com.google.protobuf.MessageOrBuilder";
        Object type = Types.is(message, described)
                ? Types.call(
                        requireNonNull(Types.call(message, described, "getDescriptorForType")),
                        "com.google.protobuf.Descriptors$Descriptor",
                        "getFullName")
                : message.getClass().getName();
        return List.of(new Part("type", type), new Part("bytes", bytes));
    }

    private static Class<?> load(String type, Object beside) throws ClassNotFoundException {
        return Class.forName(type, false, beside.getClass().getClassLoader());
    }
}
