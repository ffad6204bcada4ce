package dev.onceguard.http.internal.format;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads a {@code Content-Type}, which is null if there is none, and the parameters of such headers. */
public final class ContentTypes {

    private static final Pattern JSON = Pattern.compile("(?i)\\s*(application/|[^;]+\\+)json\\s*(;.*)?");
    private static final Pattern BOUNDARY = parameter("boundary");

    private ContentTypes() {}

    public static boolean isForm(@Nullable String type) {
        return startsWith(type, "application/x-www-form-urlencoded");
    }

    public static boolean isEventStream(@Nullable String type) {
        return startsWith(type, "text/event-stream");
    }

    public static boolean isJson(String type) {
        return JSON.matcher(type).matches();
    }

    public static boolean startsWith(@Nullable String type, String start) {
        return type != null && type.strip().toLowerCase(Locale.ROOT).startsWith(start);
    }

    public static String boundary(String type) {
        return find(BOUNDARY, type);
    }

    public static Pattern parameter(String name) {
        return Pattern.compile("(?i);\\s*+" + name + "\\s*+=\\s*+(?:\"((?:[^\"\\\\]|\\\\.)*+)\"|([^;\\s]*+))");
    }

    public static String find(Pattern pattern, String text) {
        Matcher match = pattern.matcher(text);
        return !match.find() ? "" : match.group(1) != null ? match.group(1) : match.group(2);
    }
}
