package dev.onceguard.json;

import java.io.Closeable;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** What the canonical form needs of a streaming parser. Text that the parser refuses is an {@link IOException}. */
interface Tokens extends Closeable {

    // Jackson 2's default limits. They are fixed here because Jackson 3 has others, an application can change the
    // defaults, and a fingerprint must not depend on either.
    int MAX_DEPTH = 1_000;
    int MAX_NUMBER_LENGTH = 1_000;
    int MAX_NAME_LENGTH = 50_000;
    int MAX_STRING_LENGTH = 20_000_000;

    enum Kind {
        OBJECT,
        ARRAY,
        CLOSE,
        NAME,
        STRING,
        NUMBER,
        LITERAL,
        END_OF_INPUT;

        /** Takes the {@code JsonToken} of either Jackson. */
        static Kind of(@Nullable Enum<?> token) {
            return switch (token == null ? "" : token.name()) {
                case "" -> END_OF_INPUT;
                case "START_OBJECT" -> OBJECT;
                case "START_ARRAY" -> ARRAY;
                case "END_OBJECT", "END_ARRAY" -> CLOSE;
                case "FIELD_NAME", "PROPERTY_NAME" -> NAME;
                case "VALUE_STRING" -> STRING;
                case "VALUE_NUMBER_INT", "VALUE_NUMBER_FLOAT" -> NUMBER;
                default -> LITERAL;
            };
        }
    }

    Kind next() throws IOException;

    /** Returns the current name or string without its escapes, or the current number or literal as it is written. */
    String text() throws IOException;

    /** Opens the tokens of a text. Thread-safe. */
    interface Parser {
        Tokens open(String json) throws IOException;
    }
}
