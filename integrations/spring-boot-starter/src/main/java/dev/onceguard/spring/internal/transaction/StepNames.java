package dev.onceguard.spring.internal.transaction;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Names each call of a recovery point by its method and its number. Calls are counted within the step that encloses them, since a
 * retry skips those of a step that is done.
 */
final class StepNames {

    private static final int LONGEST = 255;

    private static final class Calls {
        int count;

        /** Those of the last call, unless it succeeded. */
        @Nullable
        Object @Nullable [] failedWith;
    }

    private final String root;
    private final Map<String, Calls> byMethod = new HashMap<>();

    StepNames(String root) {
        this.root = root;
    }

    /** A call that repeats a failed one keeps its number, since a later attempt may get through at the first try. */
    String next(String enclosing, String method, @Nullable Object[] arguments) {
        String path = path(enclosing, method);
        Calls calls = byMethod.computeIfAbsent(path, unused -> new Calls());
        if (!Arrays.deepEquals(calls.failedWith, arguments)) {
            calls.count++;
        }
        calls.failedWith = arguments.clone();
        String name = path + "#" + calls.count;
        return name.length() <= LONGEST
                ? name
                : UUID.nameUUIDFromBytes(name.getBytes(UTF_8)).toString();
    }

    void succeeded(String enclosing, String method) {
        requireNonNull(byMethod.get(path(enclosing, method))).failedWith = null;
    }

    private String path(String enclosing, String method) {
        String parent = enclosing.isEmpty() ? root : enclosing;
        return parent.isEmpty() ? method : parent + "/" + method;
    }
}
