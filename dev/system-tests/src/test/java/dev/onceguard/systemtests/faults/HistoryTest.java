package dev.onceguard.systemtests.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.systemtests.faults.Life.Ending;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The checker, on written histories of one key. Times are milliseconds, and a lease is 3,000 of them. */
class HistoryTest {

    private static final String RAN_AGAIN = "a healthy owner's operation ran again";
    private static final String NOT_RECORDED = "a finished operation was not recorded";

    private final History history = new History();
    private final Life owner = new Life();
    private final Life rival = new Life();

    @Test
    void eachBrokenPromiseAboutAnswersIsReported() {
        read(owner, "start 0 a 1 false @1 @2", "start 0 b 2 false @3 @4", "end 0 a true @5", "answer 0 a true @6");
        read(owner, "start 0 c 3 false @9000 @9001", "error 0 NullPointerException");

        assertThat(violations(Map.of(0, "d")))
                .containsExactly(
                        "untyped error",
                        "a recorded answer was lost",
                        "an answer that nothing produced",
                        "a run after the answer was recorded",
                        "two live owners");
    }

    @Test
    void anOutageWithinTheMarginExcusesNoTakeover() {
        ownerStarts();
        inReach(0, 2000, 3960, 9000);
        owner.ended(Ending.KILLED, nanos(9000), nanos(9000));

        assertThat(takeoverAt(4500, 2)).containsExactly(RAN_AGAIN);
    }

    @Test
    void aLongerOutageDoes() {
        ownerStarts();
        inReach(0, 2000, 4080, 9000);
        owner.ended(Ending.KILLED, nanos(9000), nanos(9000));

        assertThat(takeoverAt(4500, 2)).isEmpty();
    }

    @Test
    void butNotALeaseLater() {
        ownerStarts();
        inReach(0, 1000, 5000, 9000);
        owner.ended(Ending.KILLED, nanos(9000), nanos(9000));

        assertThat(takeoverAt(8000, 2)).containsExactly(RAN_AGAIN);
    }

    @Test
    void unlessAClaimThatRanNothingCameBetween() {
        ownerStarts();
        inReach(0, 1000, 5000, 9000);
        owner.ended(Ending.KILLED, nanos(9000), nanos(9000));

        assertThat(takeoverAt(8000, 3)).isEmpty();
    }

    @Test
    void anOperationThatThrewMayRunAgain() {
        ownerStarts("end 0 a false @100");
        livesUntil(9000, Ending.KILLED);

        assertThat(takeoverAt(200, 2)).isEmpty();
    }

    @Test
    void aKillMayCostAPendingResult() {
        ownerStarts("end 0 a true @100", "answer 0 a false @200");
        livesUntil(1000, Ending.KILLED);

        assertThat(takeoverAt(4000, 2)).isEmpty();
    }

    @Test
    void butNotOneThatTheOwnerHadLongToRecord() {
        ownerStarts("end 0 a true @100", "answer 0 a false @200");
        livesUntil(20_000, Ending.KILLED);

        assertThat(violations(Map.of())).containsExactly(NOT_RECORDED);
    }

    @Test
    void anExitMayCostARunningOperation() {
        ownerStarts();
        livesUntil(1000, Ending.EXITED);

        assertThat(takeoverAt(4000, 2)).isEmpty();
    }

    @Test
    void butNoPendingResult() {
        ownerStarts("end 0 a true @100", "answer 0 a false @200");
        livesUntil(1000, Ending.EXITED);

        assertThat(takeoverAt(4000, 2)).containsExactly(RAN_AGAIN);
    }

    @Test
    void aShutdownMayCostNeither() {
        ownerStarts();
        livesUntil(1000, Ending.SHUT_DOWN);

        assertThat(takeoverAt(4000, 2)).containsExactly(RAN_AGAIN);
    }

    @Test
    void howeverLongItTakes() {
        ownerStarts();
        inReach(-5000, 30_000);
        owner.ended(Ending.SHUT_DOWN, nanos(1000), nanos(30_000));

        assertThat(takeoverAt(4000, 2)).containsExactly(RAN_AGAIN);
    }

    private void ownerStarts(String... laterLines) {
        read(owner, "start 0 a 1 true @0 @1");
        read(owner, laterLines);
    }

    private void livesUntil(long end, Ending how) {
        inReach(-5000, end);
        owner.ended(how, nanos(end), nanos(end));
    }

    /** Takes the start and the end of each span. */
    private void inReach(long... bounds) {
        for (int i = 0; i < bounds.length; i += 2) {
            for (long at = bounds[i]; at <= bounds[i + 1]; at += 40) {
                read(owner, "reached @" + at);
            }
        }
    }

    private List<String> takeoverAt(long at, int attempt) {
        read(rival, "start 0 b " + attempt + " true @" + at + " @" + (at + 1), "end 0 b true @" + (at + 2));
        return violations(Map.of(0, "b"));
    }

    private void read(Life worker, String... lines) {
        history.read(
                worker,
                Stream.of(lines)
                        .map(line -> line.replaceAll("@(-?\\d+)", "$1" + "000000"))
                        .toList());
    }

    private List<String> violations(Map<Integer, String> stored) {
        return history.violations(stored, Map.of()).stream()
                .map(violation -> violation.split(":", 2)[0])
                .toList();
    }

    private static long nanos(long millis) {
        return millis * 1_000_000;
    }
}
