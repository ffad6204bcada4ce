package dev.onceguard.testkit.internal.check;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A schedule that failed.
 *
 * @param rank is lowest for the one that is quickest to follow
 * @param lines its story, numbered
 */
public record Failure(
        String schedule,
        int rank,
        String lines,
        String difference,
        List<String> remedies,
        @Nullable Throwable cause) {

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
