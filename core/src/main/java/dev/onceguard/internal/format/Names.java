package dev.onceguard.internal.format;

import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The one check for keys, parts of scopes and names of steps. Its messages never quote the text. */
public final class Names {

    public static final int MAX_CODE_POINTS = 255;

    private Names() {}

    public static String check(String what, @Nullable String text, Function<String, RuntimeException> refusal) {
        if (text == null) {
            throw refusal.apply(what + " is missing");
        }
        // A code point takes at most two chars, so a huge text is refused without being read.
        if (text.length() > 2 * MAX_CODE_POINTS || text.codePointCount(0, text.length()) > MAX_CODE_POINTS) {
            throw refusal.apply(what + " is too long: the limit is " + MAX_CODE_POINTS + " characters");
        }
        if (text.isBlank()) {
            throw refusal.apply(
                    what + " is blank: it needs 1 to " + MAX_CODE_POINTS + " characters, not all of them white space");
        }
        if (Bytes.hasLoneSurrogate(text)) {
            throw refusal.apply(what + " is malformed: it has a lone surrogate, which is not Unicode text");
        }
        return text;
    }
}
