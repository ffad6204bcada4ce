package dev.onceguard.spring.internal.result;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.onceguard.ResultCodec;
import dev.onceguard.spring.internal.json.Json;
import dev.onceguard.spring.internal.json.UnfitValueException;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.springframework.core.ResolvableType;

/** Stores what a method is to be called with later. A value that would not come back as it is is refused, while its caller can be told. */
public final class PayloadCodec implements ResultCodec<Object> {

    public static final String REMEDY = "Pass a record, or another class of your own with fields that hold data.";

    private static final Pattern INDEX = Pattern.compile("/\\d+\\b");

    private final String subject;
    private final ReplayCodec copies;
    private final ResultCodec<Object> mapper;

    /** {@code subject} begins a sentence about the value. */
    public PayloadCodec(String subject, ResolvableType type, Json json) {
        this.subject = subject;
        this.copies = new ReplayCodec(subject, type, false, json);
        this.mapper = json.codec(Json.resolved(type));
    }

    /** Returns the declared type, or one of its type arguments, of which no value can be made again. */
    public Optional<Class<?>> unreadableType() {
        return copies.unreadableType();
    }

    @Override
    public byte[] encode(Object value) {
        try {
            ReplayCodec.Copy copy = copies.faithful(value);
            // The copy would have it empty, and saving the copy would delete its rows.
            if (!copy.whole()) {
                throw new UnfitValueException("it holds an entity with a lazy association");
            }
            return copy.bytes();
        } catch (Exception | StackOverflowError e) {
            throw new IllegalArgumentException(
                    subject + " cannot be stored, since " + UnfitValueException.reasonOf(e) + ". " + REMEDY);
        }
    }

    /** A mapper skips a field that this release has renamed or does not have yet, so a refund of 450 would be one of 0. */
    @Override
    public Object decode(byte[] bytes) throws Exception {
        Object value = copies.decode(bytes);
        if (!FieldReader.reads(bytes) && dropsField(bytes, mapper.encode(value))) {
            throw new IllegalStateException(subject + " was stored with a field that this release would drop");
        }
        return value;
    }

    /** A value that is kept under another name was read through an alias. */
    private static boolean dropsField(byte[] stored, byte[] read) throws IOException {
        Map<String, Set<String>> kept = valuesByField(read);
        Set<String> keptValues = kept.values().stream().flatMap(Set::stream).collect(Collectors.toSet());
        return valuesByField(stored).entrySet().stream()
                .anyMatch(field -> !kept.containsKey(field.getKey()) && !keptValues.containsAll(field.getValue()));
    }

    /** Without the positions in arrays, since a set may come back in another order. */
    private static Map<String, Set<String>> valuesByField(byte[] json) throws IOException {
        Map<String, Set<String>> values = new HashMap<>();
        try (JsonParser parser = Json.PLAIN.createParser(json)) {
            for (JsonToken token = parser.nextToken(); token != null; token = parser.nextToken()) {
                if (token.isScalarValue() && token != JsonToken.VALUE_NULL) {
                    String path = parser.getParsingContext().pathAsPointer().toString();
                    values.computeIfAbsent(INDEX.matcher(path).replaceAll(""), unused -> new HashSet<>())
                            .add(parser.getText());
                }
            }
        }
        return values;
    }
}
