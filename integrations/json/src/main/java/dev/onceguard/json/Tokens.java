package dev.onceguard.json;

import java.io.Closeable;
import java.io.IOException;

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
        END_OF_INPUT
    }

    Kind next() throws IOException;

    /** Returns the current name or string without its escapes, or the current number or literal as it is written. */
    String text() throws IOException;

    /** Opens the tokens of a text. Thread-safe. */
    interface Parser {
        Tokens open(String json) throws IOException;
    }
}
