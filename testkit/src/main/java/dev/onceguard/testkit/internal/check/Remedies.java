package dev.onceguard.testkit.internal.check;

import dev.onceguard.PayloadMismatchException;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.testkit.internal.node.Deed;
import dev.onceguard.testkit.internal.node.Point;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Finds why a schedule failed, by setting the effects in its story against those of the clean run. */
record Remedies(Story clean, Story story, List<Fault> faults, List<Stage.Answer> answers) {

    static final String SHARED_MEMORY =
            "Two processes would not share that, so it hides their race. Make locks and caches"
                    + " inside the call, or leave duplicates to the guard.";

    List<String> forState() {
        List<String> found = new ArrayList<>();
        if (story.keys() > clean.keys()) {
            return List.of(
                    "A retry claimed another key. Take the key and the scope from the request, so that every try has the same.");
        }
        answeredWhileInProgress().ifPresent(found::add);
        first(point -> count(clean, point) == 0)
                .ifPresent(point -> found.add(point + " happens only after a fault. A call that fails may have taken"
                        + " effect, and a retry goes on from there: let the exception pass, and undo nothing."));
        first(point -> point.kind() == Point.Kind.WRITE && isRepeated(point))
                .ifPresent(point -> found.add(point + " took effect again. " + forRepeated(point)));
        first(point -> point.kind() == Point.Kind.SERVICE
                        && isRepeated(point)
                        && arguments(story, point) > arguments(clean, point))
                .ifPresent(point -> found.add(point + " was called again with other arguments. " + forRepeated(point)));
        if (found.isEmpty()) {
            first(point -> count(story, point) < count(clean, point))
                    .map(point -> point + " never took effect. " + forMissing(point))
                    .or(() -> first(this::isRepeated).map(point -> point + " was called again. " + forRepeated(point)))
                    .ifPresent(found::add);
        }
        return found.isEmpty() ? List.of(keepInAStep()) : found;
    }

    List<String> forAnswers() {
        return List.of(answeredWhileInProgress()
                .orElse(
                        "Answer with what the guard returns, and with nothing that is made outside the operation or in a"
                                + " catch block. With completeIn, return the value that it was given. If the answer only says"
                                + " to come back, throw instead of returning it, and the check retries."));
    }

    List<String> forNoAnswer(Throwable thrown) {
        if (thrown instanceof PayloadMismatchException) {
            return List.of("Take the fingerprint from the request alone, with no time or fresh id in it.");
        }
        if (thrown instanceof ResultUnavailableException gone && gone.completed()) {
            return List.of("The result is not kept, or cannot be read. Check its codec and its size.");
        }
        boolean partlyDone = thrown instanceof ResultUnavailableException
                || (thrown instanceof Answers.NoAnswer http && http.status == 410);
        return List.of((partlyDone
                        ? "A transaction committed without a result, so the guard will not run the operation again. "
                        : "A retry trips over what an earlier attempt left. ")
                + forWrites());
    }

    private Optional<String> answeredWhileInProgress() {
        return answers.stream()
                .filter(answer -> story.events().stream()
                        .filter(event -> event.node() == answer.node()
                                && event.point().name().equals(Point.CLAIM))
                        .reduce((earlier, later) -> later)
                        .filter(claim -> claim.deed().refused())
                        .isPresent())
                .findFirst()
                .map(
                        answer -> "Node " + Actor.nameOf(answer.node())
                                + " answered while the key was in progress, and that"
                                + " attempt may yet fail. Tell the caller to retry. The check takes any exception to mean that.");
    }

    private String forRepeated(Point point) {
        if (!isGuarded(point)) {
            return "It is outside any guarded operation, so every retry comes to it. Move it into one.";
        }
        return point.kind() == Point.Kind.WRITE
                ? forWrites()
                : "Pass the service a downstreamKey, which is the same in every attempt, and let it act once for each"
                        + " key. " + keepInAStep();
    }

    private String forWrites() {
        boolean callsOut = clean.effects().anyMatch(effect -> effect.point().kind() == Point.Kind.SERVICE);
        long commits = clean.events().stream()
                .filter(event -> event.point().kind() != Point.Kind.SERVICE
                        && !event.deed().effects().isEmpty())
                .count();
        if (isInSpring()) {
            return callsOut || commits > 1
                    ? "Put each transaction in a method of another bean, with @Transactional and @RecoveryPoint."
                    : "Use joined mode: put @Transactional on the @Idempotent method.";
        }
        if (clean.has(Deed.Claimed.JOINED)) {
            return "Write on the connection that the guard has joined, and commit only after the guard has returned.";
        }
        if (commits > 1) {
            return "Make each transaction a step with reservation.stepIn, or write all in one and call completeIn in it.";
        }
        return callsOut
                ? "Commit the write with the result: call reservation.completeIn(store.joining(connection), ...) in its transaction."
                : "Use joined mode, so that the write commits with the record: guard.using(store.joining(connection)).";
    }

    private String forMissing(Point point) {
        if (!isGuarded(point)
                && faults.stream().noneMatch(fault -> fault.kind() == Fault.Kind.LOSS && !fault.after())) {
            return "No retry comes back to it. Do it in every try, under a key that is the same in each, or inside the"
                    + " operation, before the result is stored.";
        }
        if (story.events().stream().noneMatch(event -> isAt(event.point(), point))) {
            return faults.stream().anyMatch(fault -> fault.kind() == Fault.Kind.LOSS)
                    ? "A call that gets no reply may or may not have taken effect. Let its exception pass, so that a retry finishes the work."
                    : "An earlier attempt may have stopped anywhere, so a retry must not skip work by guessing. Only a stored step is known to be done.";
        }
        return "Its transaction rolled back, and the result was stored all the same. Let its exception pass. "
                + forWrites();
    }

    private String keepInAStep() {
        return "Make fresh ids and times " + (isInSpring() ? "in a @RecoveryPoint method" : "in a step")
                + ", so that every attempt gets the same.";
    }

    private boolean isInSpring() {
        return clean.events().stream().anyMatch(event -> event.point().site().inSpring());
    }

    private boolean isGuarded(Point point) {
        List<Point> points = clean.pointsOf(0);
        List<String> names = points.stream().map(Point::name).toList();
        int claim = names.indexOf(Point.CLAIM);
        return claim >= 0
                && claim < points.indexOf(point)
                && points.lastIndexOf(point) < names.lastIndexOf(Point.RESULT);
    }

    private Optional<Point> first(Predicate<Point> test) {
        return Stream.concat(clean.effects(), story.effects())
                .map(Deed.Effect::point)
                .filter(test)
                .findFirst();
    }

    private boolean isRepeated(Point point) {
        return count(clean, point) > 0 && count(story, point) > count(clean, point);
    }

    private static boolean isAt(Point one, Point other) {
        return one.isLike(other) && one.site().line().equals(other.site().line());
    }

    private static long count(Story story, Point point) {
        return story.effects().filter(effect -> isAt(effect.point(), point)).count();
    }

    private static long arguments(Story story, Point point) {
        return story.effects()
                .filter(effect -> isAt(effect.point(), point))
                .map(Deed.Effect::arguments)
                .distinct()
                .count();
    }
}
