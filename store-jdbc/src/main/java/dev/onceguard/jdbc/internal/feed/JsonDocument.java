package dev.onceguard.jdbc.internal.feed;

import java.math.BigDecimal;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** JSON as it was written, and equal to any that says the same. */
public final class JsonDocument {

    private final String text;
    private final Object meaning;
    private final Map<String, BigDecimal> longNumbers;

    JsonDocument(String text) {
        JsonParser parser = new JsonParser(text);
        this.text = text;
        this.meaning = parser.document();
        this.longNumbers = parser.longNumbers();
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

    /** The numbers that a parser which computes in doubles may change, by their SQL/JSON paths. */
    public Map<String, BigDecimal> longNumbers() {
        return longNumbers;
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
