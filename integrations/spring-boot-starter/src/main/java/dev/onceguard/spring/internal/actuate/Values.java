package dev.onceguard.spring.internal.actuate;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectReader;
import dev.onceguard.ResultCodec;
import dev.onceguard.spring.internal.json.Json;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;

/** A method's value, from and to an operator's JSON. */
final class Values {

    private static final ObjectReader STRICT = Json.PLAIN
            .reader()
            .with(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .with(JsonParser.Feature.STRICT_DUPLICATE_DETECTION);

    private Values() {}

    /** {@code subclass} is the simple name of one that a sealed type permits. */
    static @Nullable Object read(@Nullable String text, @Nullable String subclass, ResolvableType declared, Json json) {
        Class<?> raw = declared.toClass();
        if (raw == void.class || raw == Void.class || raw.getName().equals("kotlin.Unit")) {
            if (text != null && !text.equals("null")) {
                throw Refused.badInput("The method returns nothing, so give no value.");
            }
            return null;
        }
        String wanted = "Give value: a string that holds the JSON of a " + declared + ".";
        JsonNode given = parse(requireNonNullElse(text, ""), wanted);
        if (given.isNull() && !raw.isPrimitive() && raw != Optional.class) {
            return null;
        }
        ResultCodec<Object> mapper = json.codec(
                subclass != null || (raw.isSealed() && !json.canRead(raw))
                        ? subclassOf(raw, subclass)
                        : Json.resolved(declared));
        Object value;
        String written;
        try {
            value = mapper.decode(requireNonNull(text).getBytes(UTF_8));
            written = new String(mapper.encode(value), UTF_8);
        } catch (Exception e) {
            throw Refused.badInput("The application's mapper cannot read this. " + wanted);
        }
        // A mapper drops a misspelt field and fills a missing one, and the answer is for good.
        if (!withoutNulls(given).equals(Values::compare, withoutNulls(parse(written, wanted)))) {
            throw Refused.badInput(
                    "A retry would get " + written + ", which is not what was given. Correct the value.");
        }
        return value;
    }

    static String show(@Nullable Object value, Json json) {
        try {
            return value == null ? "null" : new String(json.write(value), UTF_8);
        } catch (Exception e) {
            throw new Refused(Refused.CONFLICT, "The application's mapper cannot write this result as JSON.");
        }
    }

    static JsonNode parse(String text, String otherwise) {
        try {
            JsonNode tree = STRICT.readTree(text);
            if (!tree.isMissingNode()) {
                return tree;
            }
        } catch (IOException e) {
            // Its message would quote the text.
        }
        throw Refused.badInput(otherwise);
    }

    private static Class<?> subclassOf(Class<?> type, @Nullable String name) {
        List<Class<?>> classes = classesOf(type).toList();
        return classes.stream()
                .filter(each -> each.getSimpleName().equals(name))
                .findFirst()
                .orElseThrow(() -> Refused.badInput("Give type, as one of "
                        + classes.stream().map(Class::getSimpleName).toList() + "."));
    }

    private static Stream<Class<?>> classesOf(Class<?> type) {
        return type.isSealed() ? Stream.of(type.getPermittedSubclasses()).flatMap(Values::classesOf) : Stream.of(type);
    }

    private static JsonNode withoutNulls(JsonNode tree) {
        if (tree.isObject()) {
            tree.properties().removeIf(field -> field.getValue().isNull());
        }
        tree.forEach(Values::withoutNulls);
        return tree;
    }

    private static int compare(JsonNode one, JsonNode other) {
        return one.isNumber() && other.isNumber()
                ? one.decimalValue().compareTo(other.decimalValue())
                : one.equals(other) ? 0 : 1;
    }
}
