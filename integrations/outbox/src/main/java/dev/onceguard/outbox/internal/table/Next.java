package dev.onceguard.outbox.internal.table;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * What becomes of an entry that is not done.
 *
 * @param after null for never
 * @param failure null to keep the last one
 */
public record Next(
        @Nullable Duration after, int moreTries, @Nullable String failure, boolean parks) {

    public static Next lookAfter(Duration pause) {
        return new Next(pause, 0, null, false);
    }
}
