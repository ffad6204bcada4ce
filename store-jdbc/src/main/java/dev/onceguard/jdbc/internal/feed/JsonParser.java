package dev.onceguard.jdbc.internal.feed;

import java.math.BigDecimal;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads strict JSON into maps, lists, strings, booleans and exact numbers, which are equal if they say the same. */
final class JsonParser {

    /** Stands for JSON's null. */
    static final Object NULL = new Object();

    private static final int DEEPEST = 200;
    private static final Pattern NUMBER = Pattern.compile("-?(?:0|[1-9]\\d*)(\\.\\d+)?([eE][+-]?\\d{1,9})?");
    private static final Pattern FOUR_HEX_DIGITS = Pattern.compile("\\p{XDigit}{4}");

    private final String text;
    private final Deque<Object> path = new ArrayDeque<>();
    private final BiConsumer<Collection<Object>, BigDecimal> onLongNumber;
    private int at;

    private JsonParser(String text, BiConsumer<Collection<Object>, BigDecimal> onLongNumber) {
        this.text = text;
        this.onLongNumber = onLongNumber;
    }

    /** Tells of each number that a parser which computes in doubles may change, with the names and indexes above it. */
    static Object parse(String text, BiConsumer<Collection<Object>, BigDecimal> onLongNumber) {
        JsonParser parser = new JsonParser(text, onLongNumber);
        Object value = parser.value();
        parser.skipSpace();
        if (parser.at < text.length()) {
            throw parser.invalid();
        }
        return value;
    }

    private Object value() {
        if (take("{")) {
            return object();
        } else if (take("[")) {
            return array();
        } else if (take("\"")) {
            return string();
        } else if (take("true")) {
            return true;
        } else if (take("false")) {
            return false;
        }
        return take("null") ? NULL : number();
    }

    private Object valueAt(Object nameOrIndex) {
        if (path.size() == DEEPEST) {
            throw new IllegalArgumentException("is JSON that nests more than " + DEEPEST + " levels deep");
        }
        path.addLast(nameOrIndex);
        Object value = value();
        path.removeLast();
        return value;
    }

    private Map<String, Object> object() {
        Map<String, Object> members = new HashMap<>();
        while (!take("}")) {
            if (!members.isEmpty()) {
                expect(",");
            }
            expect("\"");
            String name = string();
            expect(":");
            if (members.put(name, valueAt(name)) != null) {
                throw new IllegalArgumentException("is ambiguous: a JSON object has two members of one name");
            }
        }
        return members;
    }

    private List<Object> array() {
        List<Object> elements = new ArrayList<>();
        while (!take("]")) {
            if (!elements.isEmpty()) {
                expect(",");
            }
            elements.add(valueAt(elements.size()));
        }
        return elements;
    }

    private String string() {
        StringBuilder string = new StringBuilder();
        for (char c = next(); c != '"'; c = next()) {
            string.append(c == '\\' ? escaped() : c);
        }
        return Values.text(string);
    }

    private char escaped() {
        char letter = next();
        if (letter == 'u') {
            return (char) HexFormat.fromHexDigits(take(FOUR_HEX_DIGITS).group());
        }
        int known = "\"\\/bfnrt".indexOf(letter);
        if (known < 0) {
            throw invalid();
        }
        return "\"\\/\b\f\n\r\t".charAt(known);
    }

    private BigDecimal number() {
        Matcher written = take(NUMBER);
        BigDecimal number = NumberText.plain(written.group());
        boolean isLong = written.group(1) == null
                && written.group(2) == null
                && number.unscaledValue().bitLength() < 64;
        // A double holds 15 digits and 22 powers of ten exactly, so within those even a careless parser is right.
        if (!isLong && (number.precision() > 15 || Math.abs(number.scale()) > 22)) {
            onLongNumber.accept(path, number);
        }
        return number.stripTrailingZeros();
    }

    private char next() {
        if (at == text.length() || text.charAt(at) < ' ') {
            throw invalid();
        }
        return text.charAt(at++);
    }

    private void expect(String token) {
        if (!take(token)) {
            throw invalid();
        }
    }

    private boolean take(String token) {
        skipSpace();
        boolean found = text.startsWith(token, at);
        at += found ? token.length() : 0;
        return found;
    }

    private Matcher take(Pattern pattern) {
        Matcher matcher = pattern.matcher(text).region(at, text.length());
        if (!matcher.lookingAt()) {
            throw invalid();
        }
        at = matcher.end();
        return matcher;
    }

    private void skipSpace() {
        while (at < text.length() && " \t\r\n".indexOf(text.charAt(at)) >= 0) {
            at++;
        }
    }

    private IllegalArgumentException invalid() {
        return new IllegalArgumentException("is not valid JSON, at character " + (at + 1));
    }
}
