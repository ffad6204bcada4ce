package dev.onceguard.jdbc.internal.feed;

import static java.util.stream.Collectors.joining;

import java.math.BigDecimal;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/** JSON as it was written, and equal to any that says the same. */
public final class JsonDocument {

    private final String text;
    private final Object meaning;
    private final long longNumberBytes;

    JsonDocument(String text) {
        LongAdder bytes = new LongAdder();
        this.text = text;
        this.meaning = JsonParser.parse(text, (path, number) -> bytes.add(bytesOf(path)));
        this.longNumberBytes = bytes.sum();
    }

    /** Spells text as a JSON string. */
    public static String quote(String text) {
        StringBuilder json = new StringBuilder("\"");
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c < ' ' || c == '"' || c == '\\') {
                json.append(String.format("\\u%04x", (int) c));
            } else {
                json.append(c);
            }
        }
        return json.append('"').toString();
    }

    /** About what it takes to spell {@link #longNumbers} in a statement. That can be many times the document. */
    public long longNumberBytes() {
        return longNumberBytes;
    }

    /** The numbers that a parser which computes in doubles may change, by their SQL/JSON paths. */
    public Map<String, BigDecimal> longNumbers() {
        Map<String, BigDecimal> numbers = new LinkedHashMap<>();
        JsonParser.parse(
                text,
                (path, number) ->
                        numbers.put(path.stream().map(JsonDocument::step).collect(joining("", "$", "")), number));
        return numbers;
    }

    private static long bytesOf(Collection<Object> path) {
        long bytes = 40;
        for (Object step : path) {
            bytes += 10 + (step instanceof String name ? 2L * name.length() : 0);
        }
        return bytes;
    }

    private static String step(Object nameOrIndex) {
        return nameOrIndex instanceof String name ? "." + quote(name) : "[" + nameOrIndex + "]";
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof JsonDocument document && meaning.equals(document.meaning);
    }

    @Override
    public int hashCode() {
        return meaning.hashCode();
    }

    @Override
    public String toString() {
        return text;
    }
}
