package dev.onceguard.testkit.internal.check;

import dev.onceguard.testkit.internal.node.Point;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The schedules that one handler's points call for. */
public final class Schedules {

    /** One first fault, alone and, if pairs are wanted, with each second one. */
    public record Case(String name, Supplier<Tally> run) {}

    public record Tally(int schedules, List<Failure> failures) {}

    /** JUnit may run tests in parallel, and the schedules of one check, or of two, share their tables and fakes. */
    private static final ReentrantLock ONE_AT_A_TIME = new ReentrantLock();

    private final Subject subject;
    private final boolean pairs;

    /** It may come from a thread that a node left behind, long after its schedule. */
    private final AtomicReference<@Nullable String> misuse = new AtomicReference<>();

    private final Baseline baseline;

    /** Runs the handler with no fault, to find its points. */
    public Schedules(Subject subject, boolean pairs) {
        this.subject = Framework.around(subject);
        this.pairs = pairs;
        this.baseline = alone(() -> Baseline.of(this.subject, this::misused));
    }

    public List<Point> points() {
        return baseline.points();
    }

    public List<Case> cases() {
        Stream<List<Fault>> single =
                baseline.story().events().stream().flatMap(Fault::allAt).map(List::of);
        return Stream.concat(
                        Stream.ofNullable(baseline.blindSpot())
                                .map(failure -> new Case(failure.schedule(), () -> new Tally(1, List.of(failure)))),
                        Stream.concat(Stream.of(List.<Fault>of()), single)
                                .map(faults -> new Case(Trial.nameOf(faults), () -> alone(() -> explore(faults)))))
                .toList();
    }

    private Tally explore(List<Fault> faults) throws InterruptedException {
        Trial trial = new Trial(subject, baseline, faults, this::misused);
        Failure failure = trial.run();
        if (failure != null || !pairs || faults.size() != 1) {
            return new Tally(1, Optional.ofNullable(failure).stream().toList());
        }
        // A claim that is refused changes nothing, and a node that waits makes many.
        List<Fault> seconds = trial.story().events().stream()
                .filter(event -> event.faultsBefore() == 1 && !event.deed().refused())
                .flatMap(Fault::allAt)
                .toList();
        List<Failure> failures = new ArrayList<>();
        for (Fault second : seconds) {
            failures.addAll(explore(List.of(faults.get(0), second)).failures());
        }
        return new Tally(1 + seconds.size(), failures);
    }

    private void misused(String message) {
        misuse.compareAndSet(null, message);
    }

    /** A misuse comes first, since it may be the cause of whatever else went wrong. */
    private <T> T alone(Callable<T> work) {
        ONE_AT_A_TIME.lock();
        try {
            refuseMisuse(null);
            T result = work.call();
            refuseMisuse(null);
            return result;
        } catch (RuntimeException e) {
            refuseMisuse(e);
            // The schedules that are left would only run into the same, perhaps after a long wait each.
            misused(String.valueOf(e.getMessage()));
            throw e;
        } catch (Exception e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException("The check was interrupted", e);
        } finally {
            ONE_AT_A_TIME.unlock();
        }
    }

    private void refuseMisuse(@Nullable Throwable cause) {
        String message = misuse.get();
        if (message != null) {
            throw new IllegalStateException(message, cause);
        }
    }
}
