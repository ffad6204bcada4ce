package dev.onceguard.internal.format;

import java.util.regex.Pattern;

/** Takes the key out of a header's value: an RFC 9651 item that is a string, or else bare text. */
public final class KeyHeader {

    /** Room for the longest key with every character escaped, and for parameters. */
    private static final int MAX_LENGTH = 4096;

    private static final String BARE_ITEM = String.join(
            "|",
            "-?\\d{1,12}\\.\\d{1,3}", // decimal
            "@?-?\\d{1,15}", // integer or date
            "\"(?:[ !#-\\[\\]-~]|\\\\[\"\\\\])*+\"", // string
            "[A-Za-z*][\\w!#$%&'*+.^`|~:/-]*+", // token
            ":[A-Za-z0-9+/=]*+:", // bytes
            "\\?[01]", // boolean
            "%\"(?:[ !#$&-~]|%[0-9a-f]{2})*+\""); // display string

    private static final Pattern PARAMETERS =
            Pattern.compile("(?:; *+[a-z*][a-z0-9_.*-]*+(?:=(?:" + BARE_ITEM + "))?)*+");

    private KeyHeader() {}

    /** Throws an IllegalArgumentException whose message goes on from "The header". */
    public static String parse(String header) {
        if (header.length() > MAX_LENGTH) {
            throw new IllegalArgumentException("is too long: the limit for a key is " + Names.MAX_CODE_POINTS
                    + " characters, and for the whole header " + MAX_LENGTH);
        }
        String value = withoutPadding(header);
        return value.startsWith("\"") ? unquote(value) : value;
    }

    /** HTTP pads with spaces and tabs only; {@link String#strip} would eat characters that belong to the key. */
    private static String withoutPadding(String header) {
        int start = 0;
        int end = header.length();
        while (start < end && isPadding(header.charAt(start))) {
            start++;
        }
        while (start < end && isPadding(header.charAt(end - 1))) {
            end--;
        }
        return header.substring(start, end);
    }

    private static boolean isPadding(char c) {
        return c == ' ' || c == '\t';
    }

    private static String unquote(String value) {
        StringBuilder key = new StringBuilder();
        boolean escaped = false;
        for (int i = 1; i < value.length(); i++) {
            char c = value.charAt(i);
            if (c < ' ' || c > '~') {
                throw new IllegalArgumentException("is malformed: a quoted key holds only printable ASCII");
            } else if (escaped) {
                if (c != '"' && c != '\\') {
                    throw new IllegalArgumentException("is malformed: a backslash escapes only a quote or a backslash");
                }
                key.append(c);
                escaped = false;
            } else if (c == '\\') {
                escaped = true;
            } else if (c != '"') {
                key.append(c);
            } else if (PARAMETERS.matcher(value.substring(i + 1)).matches()) {
                return key.toString();
            } else {
                throw new IllegalArgumentException("is malformed: only parameters may follow the closing quote");
            }
        }
        throw new IllegalArgumentException("is malformed: the closing quote is missing");
    }
}
