package dev.onceguard.http.internal.format;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.onceguard.internal.Log;
import java.net.URLDecoder;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringTokenizer;

/** Reads {@code application/x-www-form-urlencoded} text, which is also the shape of a query. */
public final class Form {

    /** As many as a container takes by default, so that a small body cannot become a large map. */
    private static final int MAX_FIELDS = 10_000;

    private Form() {}

    /** Clients also send JSON under this content type, and there a plus is not a space. */
    public static boolean isWellFormed(String text) {
        // Loops, since a pattern takes many times as long, and large forms are parsed in turn.
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c < '!' || c > '~' || c == '"' || c == '<' || c == '>' || c == '{' || c == '}') {
                return false;
            }
            if (c == '%' && !(isHexDigit(text, i + 1) && isHexDigit(text, i + 2))) {
                return false;
            }
        }
        return !text.startsWith("[") && countFields(text) <= MAX_FIELDS;
    }

    private static boolean isHexDigit(String text, int at) {
        return at < text.length() && HexFormat.isHexDigit(text.charAt(at));
    }

    public static long countFields(String text) {
        return new StringTokenizer(text, "&").countTokens();
    }

    /** {@code text} has one character for each byte. Unless {@code strict}, a field with a broken escape is left out. */
    public static Map<String, List<String>> parse(String text, Charset charset, boolean strict) {
        Map<String, List<String>> fields = new LinkedHashMap<>();
        StringTokenizer pairs = new StringTokenizer(text, "&");
        for (int count = 1; pairs.hasMoreTokens(); count++) {
            if (count > MAX_FIELDS) {
                throw new IllegalStateException("The form has more than " + MAX_FIELDS + " fields");
            }
            String[] nameAndValue = pairs.nextToken().split("=", 2);
            try {
                String value = nameAndValue.length == 2 ? decode(nameAndValue[1], charset, strict) : "";
                fields.computeIfAbsent(decode(nameAndValue[0], charset, strict), unused -> new ArrayList<>())
                        .add(value);
            } catch (IllegalArgumentException | CharacterCodingException e) {
                if (strict) {
                    throw new Malformed();
                }
                Log.write(System.Logger.Level.DEBUG, "A form field has a broken escape");
            }
        }
        return fields;
    }

    private static String decode(String text, Charset charset, boolean strict) throws CharacterCodingException {
        byte[] bytes = URLDecoder.decode(text, ISO_8859_1).getBytes(ISO_8859_1);
        return strict ? charset.newDecoder().decode(ByteBuffer.wrap(bytes)).toString() : new String(bytes, charset);
    }

    /** Has no cause, whose message would quote the form. */
    public static final class Malformed extends IllegalStateException {
        private static final long serialVersionUID = 1L;

        Malformed() {
            super("The form has a broken escape, or text that is not in its charset.");
        }
    }
}
