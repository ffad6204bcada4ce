package dev.onceguard.testkit.internal.check;

import dev.onceguard.testkit.internal.handle.Snapshot;
import dev.onceguard.testkit.internal.node.Gate;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Notices an effect that goes past the node, and so could not be broken: the state changes between two of the node's calls. */
final class BypassWatch implements Stage.Watcher {

    /** A look that takes longer has waited for the halted node, as for its lock or its connection. */
    private static final long LONGEST_LOOK = TimeUnit.SECONDS.toNanos(1);

    private final Subject subject;
    private Snapshot state;
    private String since = "the start";
    private boolean looking = true;
    private @Nullable String found;

    BypassWatch(Subject subject) {
        this.subject = subject;
        this.state = subject.look().snapshot();
    }

    @Override
    public void at(Gate.@Nullable Halt halt) {
        if (!looking) {
            return;
        }
        long began = System.nanoTime();
        Subject.State now = subject.look();
        String here = halt == null ? "the answer" : halt.point().toString();
        if (now.thrown() != null && System.nanoTime() - began > LONGEST_LOOK) {
            looking = false;
        } else if ((halt == null || halt.deed() == null) && !now.snapshot().equals(state)) {
            found = "between " + since + " and " + here;
            looking = false;
        }
        state = now.snapshot();
        since = here;
    }

    @Nullable
    String found() {
        return found;
    }
}
