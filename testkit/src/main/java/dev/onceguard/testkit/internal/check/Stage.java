package dev.onceguard.testkit.internal.check;

import static java.util.Objects.requireNonNull;

import dev.onceguard.OperationInProgressException;
import dev.onceguard.testkit.internal.handle.Records;
import dev.onceguard.testkit.internal.handle.Snapshot;
import dev.onceguard.testkit.internal.node.Deed;
import dev.onceguard.testkit.internal.node.Gate;
import dev.onceguard.testkit.internal.node.NodeThread;
import dev.onceguard.testkit.internal.node.Point;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs the nodes of one schedule, and lets each fault strike when a node comes to its point. */
final class Stage implements AutoCloseable {

    /** Hears of each halt, and of each node's end with null. */
    interface Watcher {
        void at(Gate.@Nullable Halt halt);
    }

    record Answer(int node, Snapshot value) {}

    private static final int MOST_CALLS = 10_000;

    final Story story = new Story();
    final List<Answer> answers = new ArrayList<>();

    private final Subject subject;
    private final List<Fault> faults;
    private final Consumer<String> onMisuse;
    private final Watcher watcher;
    private final Records records = new Records();
    private final Turns turns = new Turns();
    private final List<Actor> actors = new ArrayList<>();
    private int struck;
    private int halts;
    private boolean leaseMet;
    private @Nullable Throwable lastThrown;

    Stage(Subject subject, List<Fault> faults, Consumer<String> onMisuse, Watcher watcher) {
        this.subject = subject;
        this.faults = faults;
        this.onMisuse = onMisuse;
        this.watcher = watcher;
    }

    /** Sends one try, and runs until it and the duplicates that it meets have ended. */
    void send() throws InterruptedException {
        startNode();
        while (!turns.isOver()) {
            Actor actor = turns.next();
            NodeThread.Result result = actor.thread.result();
            Gate.Halt halt = actor.halt();
            if (result != null) {
                ended(actor, result);
            } else if (halt != null) {
                halted(actor, halt);
            }
        }
    }

    private void startNode() {
        Actor actor = new Actor(actors.size(), records, turns::changed, onMisuse);
        actors.add(actor);
        turns.arrive(actor);
        actor.start(subject.call());
    }

    @SuppressWarnings("ReferenceEquality") // Two halts in a loop may be equal.
    private void halted(Actor actor, Gate.Halt halt) throws InterruptedException {
        if (actor.told != halt) {
            actor.told = halt;
            note(actor, halt);
        }
        if (struck < faults.size() && faults.get(struck).strikes(actor.index, halt)) {
            strike(actor, halt.point());
            return;
        }
        if (halt.deed() != null && halt.deed().refused() && actor.handles.hasWaitedOutALease()) {
            endLeases();
            turns.goLast(actor);
        }
        actor.give(Gate.Order.GO_ON);
    }

    private void note(Actor actor, Gate.Halt halt) {
        Point point = halt.point();
        if (++halts > 2 * MOST_CALLS) {
            throw new IllegalStateException("A schedule has not ended after " + MOST_CALLS + " calls, the last being "
                    + point + ". Let the handler give up, and leave retries to its client. Or check a smaller input.");
        }
        if (point.site().inGuard() && point.kind() != Point.Kind.STORE && !actor.handles.hasUsedStore()) {
            throw foreignGuard(point.site().toString());
        }
        watcher.at(halt);
        Deed deed = halt.deed();
        if (deed != null && point.kind() != Point.Kind.READ) {
            story.add(actor, new Story.Event(actor.index, halt.number(), point, deed, struck));
            leaseMet |= deed.refused();
        }
    }

    private static IllegalStateException foreignGuard(String where) {
        return new IllegalStateException(
                "The handler runs" + where + " under a guard that is not the node's, which would"
                        + " outlive a crash and tidy up. Give it node.guard(guard). In Spring, let it use a guard bean.");
    }

    private void strike(Actor actor, Point point) throws InterruptedException {
        Fault fault = faults.get(struck++);
        if (!fault.point().isLike(point)) {
            throw Baseline.unsteady(fault.point().toString(), point.toString());
        }
        String before = fault.after() ? "" : " before " + point;
        switch (fault.kind()) {
            case CRASH -> {
                story.add(actor + " crashes" + before);
                turns.leave(actor);
                actor.crash();
            }
            case LOSS -> {
                story.add(
                        fault.after() ? "The reply is lost" : actor + " sends " + point + ", and the request is lost");
                actor.give(Gate.Order.TIME_OUT);
            }
            case DUPLICATE -> {
                story.add("A duplicate arrives" + before);
                startNode();
            }
            case PAUSE -> {
                story.add(actor + " pauses" + before + " for longer than a lease. Its client retries");
                actor.handles.pause();
                startNode();
            }
        }
    }

    private void ended(Actor actor, NodeThread.Result result) {
        turns.leave(actor);
        watcher.at(null);
        if (actor.told == null && actor.index > 0) {
            actor.shared =
                    actor + " ends with no call through its node, so it learns of the others in this JVM's memory.";
        }
        Throwable thrown = result.thrown();
        if (thrown == null) {
            Snapshot answer = (Snapshot) requireNonNull(result.answer());
            answers.add(new Answer(actor.index, answer));
            story.add(actor, "answers ", answer.toString());
            return;
        }
        if (thrown instanceof OperationInProgressException && !actor.handles.hasUsedStore()) {
            throw foreignGuard("");
        }
        lastThrown = thrown;
        // The line before says why.
        if (!(thrown instanceof OperationInProgressException)) {
            story.add(actor, "ends with " + nameOf(thrown), "");
        }
    }

    static String nameOf(Throwable thrown) {
        return thrown instanceof Answers.NoAnswer
                ? String.valueOf(thrown.getMessage())
                : thrown.getClass().getSimpleName();
    }

    /** Those of the nodes that are gone. The story tells of it if one has kept a node out. */
    void endLeases() {
        actors.stream().filter(actor -> !turns.has(actor)).forEach(actor -> actor.handles.endLeases());
        if (leaseMet && records.hasEndedLeases()) {
            story.add("The lease runs out");
        }
        leaseMet = false;
    }

    Optional<String> sharedMemory() {
        return actors.stream().flatMap(actor -> Stream.ofNullable(actor.shared)).findFirst();
    }

    /** The first that has yet to strike, or null. */
    @Nullable
    Fault missed() {
        return struck < faults.size() ? faults.get(struck) : null;
    }

    @Nullable
    Throwable lastThrown() {
        return lastThrown;
    }

    /** Those that hold locks go first, which frees those that wait for them. */
    @Override
    public void close() throws InterruptedException {
        for (Actor actor : actors.stream()
                .filter(turns::has)
                .sorted(Comparator.comparing(actor -> actor.thread.isInCall()))
                .toList()) {
            actor.crash();
        }
        records.removeAll();
    }
}
