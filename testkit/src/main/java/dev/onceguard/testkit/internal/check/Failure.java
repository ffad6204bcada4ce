package dev.onceguard.testkit.internal.check;

import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A schedule that failed.
 *
 * @param lines its story, numbered
 */
public record Failure(
        String schedule,
        Length length,
        String lines,
        String difference,
        List<String> remedies,
        @Nullable Throwable cause) {

    /** The first is the quickest to follow. */
    public static final Comparator<Failure> SHORTEST_FIRST = Comparator.comparing(
            Failure::length,
            Comparator.comparingInt(Length::faults)
                    .thenComparingInt(Length::calls)
                    .thenComparing(length -> !length.onlyCrashes()));

    /** A crash is easier to picture than a race. */
    public record Length(int faults, int calls, boolean onlyCrashes) {}

    /** One that no schedule has, but that would make them all worthless. */
    static Failure ofTheCheck(String name, String difference, String remedy) {
        return new Failure(name, new Length(0, 0, false), "", difference, List.of(remedy), null);
    }

    /** Its name and what differed, on one line. */
    public String summary() {
        return schedule + ". " + difference;
    }

    @Override
    public String toString() {
        StringBuilder text = new StringBuilder(schedule + "\n" + lines + difference + "\n");
        remedies.forEach(remedy -> text.append("Remedy: ").append(remedy).append('\n'));
        return text.toString();
    }
}
