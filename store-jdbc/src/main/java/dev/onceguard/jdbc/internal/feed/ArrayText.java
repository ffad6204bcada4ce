package dev.onceguard.jdbc.internal.feed;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** An array as PostgreSQL spells it, such as <code>{a,"b c",NULL}</code>. Further dimensions are nested lists. */
final class ArrayText {

    static final int MOST_DIMENSIONS = 6;

    private static final Pattern ELEMENT =
            Pattern.compile("\"((?:[^\"\\\\]++|\\\\.)*+)\"|[^\"\\\\{},]++", Pattern.DOTALL);
    private static final Pattern ESCAPE = Pattern.compile("\\\\(.)", Pattern.DOTALL);

    private final String text;
    private int at;

    private ArrayText(String text) {
        this.text = text;
    }

    static List<@Nullable Object> parse(String text) {
        ArrayText parser = new ArrayText(text);
        parser.expect('{');
        List<@Nullable Object> elements = parser.elements(1);
        if (parser.at < text.length()) {
            throw invalid();
        }
        return elements;
    }

    static String format(List<?> elements, Function<Object, String> spelling) {
        return elements.stream().map(element -> formatOne(element, spelling)).collect(joining(",", "{", "}"));
    }

    private static String formatOne(@Nullable Object element, Function<Object, String> spelling) {
        if (element instanceof List<?> inner) {
            return format(inner, spelling);
        }
        return element == null
                ? "NULL"
                : '"' + spelling.apply(element).replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    }

    private List<@Nullable Object> elements(int dimension) {
        List<@Nullable Object> elements = new ArrayList<>();
        while (!take('}')) {
            if (!elements.isEmpty()) {
                expect(',');
            }
            elements.add(dimension < MOST_DIMENSIONS && take('{') ? elements(dimension + 1) : element());
        }
        return elements;
    }

    private @Nullable String element() {
        skipSpace();
        Matcher element = ELEMENT.matcher(text).region(at, text.length());
        if (!element.lookingAt()) {
            throw invalid();
        }
        at = element.end();
        if (element.group(1) != null) {
            return ESCAPE.matcher(element.group(1)).replaceAll("$1");
        }
        int end = at;
        while (isSpace(end - 1)) {
            end--;
        }
        String bare = text.substring(element.start(), end);
        return bare.equalsIgnoreCase("NULL") ? null : bare;
    }

    private void expect(char token) {
        if (!take(token)) {
            throw invalid();
        }
    }

    private boolean take(char token) {
        skipSpace();
        boolean found = at < text.length() && text.charAt(at) == token;
        at += found ? 1 : 0;
        return found;
    }

    private void skipSpace() {
        while (at < text.length() && isSpace(at)) {
            at++;
        }
    }

    /** PostgreSQL leaves other spaces and control characters unquoted, as part of an element. */
    private boolean isSpace(int index) {
        return " \t\r\n".indexOf(text.charAt(index)) >= 0;
    }

    private static IllegalArgumentException invalid() {
        return new IllegalArgumentException("is not a valid array. Give a list, or text such as {1,2} or [1,2]");
    }
}
