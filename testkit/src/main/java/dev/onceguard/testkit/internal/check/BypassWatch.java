package dev.onceguard.testkit.internal.check;

import dev.onceguard.testkit.internal.handle.Snapshot;
import dev.onceguard.testkit.internal.node.Deed;
import dev.onceguard.testkit.internal.node.Gate;
import dev.onceguard.testkit.internal.node.Point;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Notices an effect that goes past the node, and so could not be broken: the state changes between two of the node's calls. */
final class BypassWatch implements Stage.Watcher {

    /** A look that takes longer has waited for the halted node, as for its lock or its connection. */
    private static final long LONGEST_LOOK = TimeUnit.SECONDS.toNanos(1);

    private final Subject subject;
    private final Snapshot initial;
    private Snapshot state;
    private String since = "the start";
    private boolean looking = true;
    private @Nullable String found;

    BypassWatch(Subject subject) {
        this.subject = subject;
        this.initial = subject.look().snapshot();
        this.state = initial;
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
        } else if ((halt == null || halt.deed() == null || halt.point().kind() == Point.Kind.READ)
                && !now.snapshot().equals(state)) {
            found = "between " + since + " and " + here;
            looking = false;
        }
        state = now.snapshot();
        since = here;
    }

    /** What keeps the check from seeing an effect of the clean run, or null. */
    @Nullable
    Failure blindSpot(Story story, Snapshot last) {
        if (found != null) {
            return Failure.ofTheCheck(
                    "An effect that bypasses the node",
                    "The state changed " + found
                            + ", with no write or call through the node, so that effect cannot be broken.",
                    "Give the handler node.dataSource(pool) and node.service(type, fake) in place of the real ones."
                            + " In Spring, name the service's bean in the annotation. Make a query that writes in a transaction.");
        }
        return story.effects()
                .map(Deed.Effect::point)
                .filter(point -> point.kind() == Point.Kind.WRITE && last.equals(initial))
                .findFirst()
                .map(write -> Failure.ofTheCheck(
                        "An effect that is not observed",
                        "The handler commits " + write + ", but observe() gives the same before and after it.",
                        "Let observe() read what the handler writes, and let setUp() undo it."))
                .orElse(null);
    }
}
