package dev.onceguard.json;

import static java.util.Objects.requireNonNull;

import dev.onceguard.ResultCodec;
import java.lang.reflect.Type;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.type.TypeReference;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.JavaType;
import tools.jackson.databind.ObjectMapper;
import tools.jackson.databind.ObjectReader;
import tools.jackson.databind.ObjectWriter;
import tools.jackson.databind.SerializationFeature;
import tools.jackson.databind.cfg.DateTimeFeature;
import tools.jackson.databind.cfg.JsonNodeFeature;

/**
 * Stores results with the application's Jackson 3 mapper, which is left unchanged. The codecs are thread-safe.
 *
 * <p>A replay is read as the declared type, so a subclass comes back as itself only where the mapper can tell it, as
 * with {@code @JsonTypeInfo}. A fraction declared as {@code Object} comes back as an exact {@code BigDecimal}.
 */
public final class Jackson3Codec {

    static {
        OptionalLibrary.link("tools.jackson.databind.ObjectMapper");
    }

    private Jackson3Codec() {}

    /** Returns a codec for a class without type parameters. */
    public static <T> ResultCodec<T> of(ObjectMapper mapper, Class<T> type) {
        return of(mapper, (Type) type);
    }

    /** Returns a codec for a generic type, such as {@code new TypeReference<List<Order>>() {}}. */
    public static <T extends @Nullable Object> ResultCodec<T> of(ObjectMapper mapper, TypeReference<T> type) {
        return of(mapper, requireNonNull(type, "type").getType());
    }

    /** Returns a codec for a type found by reflection. The caller sees to it that {@code T} is that type. */
    public static <T extends @Nullable Object> ResultCodec<T> of(ObjectMapper mapper, Type type) {
        JavaType declared = requireNonNull(mapper, "mapper").constructType(requireNonNull(type, "type"));
        // Jackson writes a reference as its bare content, and as it would write a field: with the declared type's
        // type id and the actual class's properties. A root value gets only one or the other.
        ObjectWriter writer = mapper.writer()
                .forType(mapper.getTypeFactory().constructParametricType(AtomicReference.class, declared))
                .withoutRootName()
                .without(SerializationFeature.INDENT_OUTPUT);
        // Unknown properties are no client's mistake here: they come from computed getters and from other releases.
        ObjectReader reader = mapper.readerFor(declared)
                .withoutRootName()
                .without(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
                .without(DateTimeFeature.ADJUST_DATES_TO_CONTEXT_TIME_ZONE)
                .with(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
                .without(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES);
        return new Codec<>(writer, reader);
    }

    private record Codec<T extends @Nullable Object>(ObjectWriter writer, ObjectReader reader)
            implements ResultCodec<T> {

        @Override
        public byte[] encode(T value) {
            return writer.writeValueAsBytes(new AtomicReference<>(value));
        }

        @Override
        public T decode(byte[] bytes) {
            return reader.readValue(bytes);
        }
    }
}
