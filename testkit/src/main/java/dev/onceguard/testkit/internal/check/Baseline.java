package dev.onceguard.testkit.internal.check;

import dev.onceguard.testkit.internal.handle.Snapshot;
import dev.onceguard.testkit.internal.node.Deed;
import dev.onceguard.testkit.internal.node.Point;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What a run with no fault does, and leaves. It is made twice, to be sure that it can be repeated.
 *
 * @param blindSpot an effect that the check cannot see or break, or null
 */
record Baseline(
        Story story,
        Snapshot state,
        List<Snapshot> answers,
        @Nullable Failure blindSpot) {

    private static final int MOST_POINTS = 500;

    static Baseline of(Subject subject, Consumer<String> onMisuse) throws InterruptedException {
        Baseline first = run(subject, onMisuse);
        Baseline second = run(subject, onMisuse);
        first.requireSamePoints(second.points());
        if (!first.state.equals(second.state)) {
            throw new IllegalStateException("Two runs with no fault left " + first.state + " and " + second.state
                    + ". Let setUp() undo all that a run does, and let observe() leave out fresh ids and times.");
        }
        return new Baseline(
                first.story, first.state, List.of(first.answers.get(0), second.answers.get(0)), first.blindSpot);
    }

    private static Baseline run(Subject subject, Consumer<String> onMisuse) throws InterruptedException {
        subject.prepare();
        BypassWatch watch = new BypassWatch(subject);
        try (Stage stage = new Stage(subject, List.of(), onMisuse, watch)) {
            stage.send();
            Throwable thrown = stage.lastThrown();
            if (thrown != null) {
                throw new IllegalStateException(
                        "The call has to answer when there is no fault, but it ended with " + Stage.nameOf(thrown)
                                + ". If that is its answer, catch it and return a value.",
                        thrown);
            }
            requireCheckable(stage.story);
            Subject.State state = subject.look();
            if (state.thrown() != null) {
                throw new IllegalStateException("observe() threw " + state.thrown(), state.thrown());
            }
            Snapshot answer = stage.answers.get(0).value();
            requireComparable("observe()", state.snapshot());
            requireComparable("The call", answer);
            return new Baseline(
                    stage.story, state.snapshot(), List.of(answer), watch.blindSpot(stage.story, state.snapshot()));
        }
    }

    private static void requireCheckable(Story story) {
        int points = story.events().size();
        if (points == 0) {
            throw new IllegalStateException(
                    "The call made no use of its node, or none in its second run, so there is nothing to break. Give the"
                            + " handler node.guard(guard), node.dataSource(pool) and node.service(type, fake)."
                            + " In Spring, put @EnableCrashCheck on the test class, and call a bean or MockMvc.");
        }
        if (points > MOST_POINTS) {
            throw new IllegalStateException("The call has " + points + " points, and the most is " + MOST_POINTS
                    + ". Check it with a smaller input: two or three items show what a thousand would.");
        }
        if (story.has(Deed.Claimed.REPLAYED) && !story.has(Deed.Claimed.LEASED) && !story.has(Deed.Claimed.JOINED)) {
            throw new IllegalStateException(
                    "The call was only replayed, since its key was used before the check."
                            + " Use another key, or let setUp() remove its record. If the guard joins a transaction, build it on that very store.");
        }
    }

    private static void requireComparable(String what, Snapshot value) {
        if (value.isOpaque()) {
            throw new IllegalStateException(what + " returned " + value + ", which cannot be compared."
                    + " Return what matters of it, as texts, numbers, lists or records.");
        }
    }

    List<Point> points() {
        return story.pointsOf(0);
    }

    void requireSamePoints(List<Point> seen) {
        List<Point> expected = points();
        for (int i = 0; i < Math.max(expected.size(), seen.size()); i++) {
            if (i >= expected.size() || i >= seen.size() || !expected.get(i).isLike(seen.get(i))) {
                throw unsteady(at(expected, i), at(seen, i));
            }
        }
    }

    private static String at(List<Point> points, int index) {
        return index < points.size() ? points.get(index).toString() : "its end";
    }

    static IllegalStateException unsteady(String expected, String seen) {
        return new IllegalStateException("The handler's points change from run to run: one came to " + expected
                + " where another came to " + seen + ". Let setUp() reset whatever it remembers, such as a cache,"
                + " and keep chance, the clock and parallel threads out of its path.");
    }
}
