package dev.onceguard.json;

import static java.util.Objects.requireNonNull;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** JSON Pointers as a tree that is walked along with a document. Never changed once {@link #at} has returned it. */
final class IgnoredFields {

    static final IgnoredFields NONE = new IgnoredFields();

    private static final Pattern BAD_ESCAPE = Pattern.compile("~(?![01])");

    private final Map<String, IgnoredFields> children = new HashMap<>();
    private boolean ignored;

    private IgnoredFields() {}

    static IgnoredFields at(List<String> pointers) {
        IgnoredFields root = new IgnoredFields();
        for (String pointer : pointers) {
            check(pointer);
            IgnoredFields node = root;
            for (String step : pointer.substring(1).split("/", -1)) {
                String name = step.replace("~1", "/").replace("~0", "~");
                node = node.children.computeIfAbsent(name, unused -> new IgnoredFields());
            }
            node.ignored = true;
        }
        return root;
    }

    private static void check(String pointer) {
        if (requireNonNull(pointer, "pointer").isEmpty()) {
            throw new IllegalArgumentException(
                    "The empty JSON Pointer would ignore the whole document. For that, use PayloadFingerprint.none()");
        }
        if (!pointer.startsWith("/")) {
            throw new IllegalArgumentException("A JSON Pointer starts with '/', but got \"" + pointer + "\"");
        }
        if (BAD_ESCAPE.matcher(pointer).find()) {
            throw new IllegalArgumentException(
                    "A JSON Pointer writes '~' as ~0 and '/' as ~1, but got \"" + pointer + "\"");
        }
    }

    IgnoredFields member(String name) {
        return children.getOrDefault(name, NONE);
    }

    IgnoredFields element(int index) {
        return children.isEmpty() ? NONE : member(Integer.toString(index));
    }

    boolean isIgnored() {
        return ignored;
    }
}
