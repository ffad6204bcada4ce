package dev.onceguard.testkit.internal.check;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.onceguard.testkit.internal.handle.Snapshot;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs one schedule as a client lives through it, and judges what is left. */
final class Trial {

    /** Enough for each of two faults to cost a try, and another for its lease, twice over. */
    private static final int MOST_TRIES = 8;

    private final Subject subject;
    private final Baseline baseline;
    private final List<Fault> faults;
    private final Stage stage;

    Trial(Subject subject, Baseline baseline, List<Fault> faults, Consumer<String> onMisuse) {
        this.subject = subject;
        this.baseline = baseline;
        this.faults = faults;
        this.stage = new Stage(subject, faults, onMisuse, halt -> {});
    }

    static String nameOf(List<Fault> faults) {
        String name = faults.stream().map(Fault::toString).collect(joining(", then "));
        return faults.isEmpty() ? "A retry with no fault" : "A" + name.substring(1);
    }

    /** Returns null if it passes. */
    @Nullable
    Failure run() throws InterruptedException {
        subject.prepare();
        try (stage) {
            stage.send();
            if (faults.isEmpty()) {
                baseline.requireSamePoints(stage.story.pointsOf(0));
            }
            // A client that has its answer sends nothing more, so nothing may be missing by then.
            Failure failure = judge(0);
            if (failure == null) {
                failure = judge(stage.answers.size());
            }
            Fault missed = stage.missed();
            if (missed != null) {
                throw Baseline.unsteady(missed.point().toString(), "its end");
            }
            return failure != null
                    ? failure
                    : stage.sharedMemory()
                            .map(how -> failure(how, List.of(Remedies.SHARED_MEMORY), null))
                            .orElse(null);
        }
    }

    Story story() {
        return stage.story;
    }

    /** Retries until there is one more answer than so many. The first retry comes while a dead node's lease still runs. */
    private @Nullable Failure judge(int answered) throws InterruptedException {
        int toldAt = Integer.MAX_VALUE;
        for (int tries = 0; stage.answers.size() == answered && tries < MOST_TRIES; tries++) {
            if (tries > 0) {
                stage.endLeases();
            }
            stage.send();
            toldAt = tries == 1 ? stage.story.length() : toldAt;
        }
        Remedies remedies = new Remedies(baseline.story(), stage.story, faults, stage.answers);
        if (stage.answers.size() == answered) {
            Throwable thrown = requireNonNull(stage.lastThrown());
            stage.story.endAt(toldAt);
            return failure(
                    "No retry gets an answer: the last of " + MOST_TRIES + " ends with " + Stage.nameOf(thrown) + ".",
                    remedies.forNoAnswer(thrown),
                    thrown);
        }
        Subject.State state = subject.look();
        if (!state.snapshot().equals(baseline.state())) {
            return failure(
                    "The state is " + shown(state.snapshot()) + ", and with no fault it is " + shown(baseline.state())
                            + ".",
                    remedies.forState(),
                    state.thrown());
        }
        Stage.Answer first = stage.answers.get(0);
        for (Stage.Answer other : stage.answers) {
            if (!other.value().equals(first.value())) {
                return failure(
                        "Nodes " + Actor.nameOf(first.node()) + " and " + Actor.nameOf(other.node())
                                + " answer differently.",
                        remedies.forAnswers(),
                        null);
            }
        }
        return null;
    }

    private static String shown(Snapshot state) {
        return Masks.shortened(state.toString());
    }

    private Failure failure(String difference, List<String> remedies, @Nullable Throwable cause) {
        return new Failure(
                nameOf(faults),
                new Failure.Length(
                        faults.size(),
                        stage.story.events().size(),
                        faults.stream().allMatch(fault -> fault.kind() == Fault.Kind.CRASH)),
                stage.story.tell(new Masks(baseline.answers())),
                difference,
                remedies,
                cause);
    }
}
