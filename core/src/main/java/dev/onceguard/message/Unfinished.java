package dev.onceguard.message;

import dev.onceguard.internal.Log;
import java.lang.System.Logger.Level;

/** What becomes of a message that is partly handled and cannot go on. Starting anew could repeat its steps. */
final class Unfinished {

    private Unfinished() {}

    static Disposition setAside() {
        Log.write(
                Level.WARNING,
                "A message is INVALID, because it failed after a commit, or after a step whose result is gone. Check"
                        + " what it did. Then finish it by hand, or forget its id and send it again.");
        return Disposition.INVALID;
    }
}
