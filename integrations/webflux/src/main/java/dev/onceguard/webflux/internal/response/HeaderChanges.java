package dev.onceguard.webflux.internal.response;

import dev.onceguard.http.internal.format.Marks;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.springframework.http.HttpHeaders;

/**
 * What the application did to the headers, in the stored form. Those of filters further out are left to them, since they run on a
 * replay too. {@link HttpHeaders} is a map only in Spring 6, so this keeps to the few methods that Spring 7 shares.
 */
public final class HeaderChanges {
    private HeaderChanges() {}

    public static Map<String, List<String>> copyOf(HttpHeaders headers) {
        Map<String, List<String>> copy = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        headers.forEach((name, values) ->
                copy.put(name, values.stream().filter(Objects::nonNull).toList()));
        return copy;
    }

    /** A header that was removed has no values. */
    static Map<String, List<String>> between(Map<String, List<String>> before, HttpHeaders after) {
        Map<String, List<String>> changes = copyOf(after);
        List<String> added = new ArrayList<>();
        before.forEach((name, old) -> {
            List<String> values = changes.computeIfAbsent(name, unused -> List.of());
            if (values.equals(old)) {
                changes.remove(name);
            } else if (values.size() > old.size()
                    && values.subList(0, old.size()).equals(old)) {
                changes.put(name, values.subList(old.size(), values.size()));
                added.add(name);
            }
        });
        if (!added.isEmpty()) {
            changes.put(Marks.ADDED, added);
        }
        return changes;
    }

    static void apply(Map<String, List<String>> changes, HttpHeaders target) {
        List<String> added = changes.getOrDefault(Marks.ADDED, List.of());
        changes.forEach((name, values) -> {
            if (added.stream().anyMatch(name::equalsIgnoreCase)) {
                values.forEach(value -> target.add(name, value));
            } else if (!Marks.ALL.contains(name)) {
                target.put(name, new ArrayList<>(values));
            }
        });
    }
}
