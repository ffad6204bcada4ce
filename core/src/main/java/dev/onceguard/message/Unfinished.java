package dev.onceguard.message;

import java.lang.System.Logger.Level;

/** What becomes of a message that is partly handled and cannot go on. Starting anew could repeat its steps. */
final class Unfinished {

    private static final System.Logger LOG = System.getLogger("dev.onceguard.message");

    private Unfinished() {}

    static Disposition setAside() {
        LOG.log(
                Level.WARNING,
                "A message is INVALID, because it failed after a commit, or after a step whose result is gone. Check"
                        + " what it did. Then finish it by hand, or forget its id and send it again.");
        return Disposition.INVALID;
    }
}
