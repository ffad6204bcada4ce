package dev.onceguard.testkit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.ClaimResult.Kind;
import dev.onceguard.store.Ownership;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Calls that meet on one record end as if one had come after the other. */
abstract class RaceContract extends BatchContract {

    private static final int ROUNDS = 40;
    private static final int THREADS = 8;

    @Test
    final void oneRacerWinsAFreshKey() throws Exception {
        assertOneWinnerEach(1, rounds(this::fresh));
    }

    @Test
    final void oneRacerWinsAFailedRecord() throws Exception {
        assertOneWinnerEach(2, rounds(() -> failed(fresh())));
    }

    @Test
    final void oneRacerWinsALapsedLease() throws Exception {
        assertOneWinnerEach(2, agedRounds(this::lapsing));
    }

    @Test
    final void oneRacerWinsAnExpiredRecord() throws Exception {
        assertOneWinnerEach(1, agedRounds(this::expiring));
    }

    @Test
    final void completionAndTakeoverNeverBothWin() throws Exception {
        for (Attempt late : agedRounds(this::lapsing)) {
            Attempt next = rival(late);
            String outcome = Race.between(() -> complete(late), () -> claim(next));
            if (outcome.equals("true and REPLAY")) {
                assertReplays(late);
            } else {
                assertEquals("false and STARTED[attempt 2]", outcome);
                assertHolds(next);
            }
        }
    }

    @Test
    final void renewalAndTakeoverNeverBothWin() throws Exception {
        for (Attempt late : agedRounds(this::lapsing)) {
            Attempt next = rival(late);
            Ownership renewed = late.withLease(ages()).owner();
            String outcome = Race.between(
                    () -> store().renew(renewed, null), () -> claim(next).kind());
            assertOneOf(outcome, "true and IN_PROGRESS", "false and STARTED");
            assertHolds(outcome.startsWith("true") ? late : next);
        }
    }

    @Test
    final void completionAndFailureNeverBothWin() throws Exception {
        for (Attempt owner : rounds(() -> running(fresh()))) {
            String outcome = Race.between(() -> complete(owner), () -> store().fail(owner.owner()));
            assertOneOf(
                    outcome + ": " + recordOf(owner).state(), "true and false: COMPLETED", "false and true: FAILED");
        }
    }

    @Test
    final void removalNeverTakesARecordThatWasJustClaimed() throws Exception {
        for (Attempt next : rounds(() -> rival(failed(fresh())))) {
            String outcome = Race.between(() -> store().remove(next.id()).isRemoved(), () -> claim(next));
            assertOneOf(outcome, "true and STARTED[attempt 1]", "false and STARTED[attempt 2]");
            assertHolds(next);
        }
    }

    @Test
    final void purgeNeverTakesARecordThatWasJustClaimed() throws Exception {
        List<Attempt> nexts = agedRounds(() -> rival(expiring()));

        Race.between(() -> store().purgeExpired(ROUNDS), () -> each(nexts, this::running));

        nexts.forEach(this::assertHolds);
    }

    @Test
    final void batchesInOppositeOrdersWinEachKeyOnce() throws Exception {
        List<Attempt> forwards = rounds(this::fresh);
        List<Attempt> backwards = new ArrayList<>(each(forwards, this::rival));
        Collections.reverse(backwards);

        List<List<ClaimResult>> answers = Race.of(List.of(
                () -> store().claimAll(each(forwards, Attempt::claim)),
                () -> store().claimAll(each(backwards, Attempt::claim))));

        for (int i = 0; i < ROUNDS; i++) {
            String outcome = answers.get(0).get(i).kind() + " and "
                    + answers.get(1).get(ROUNDS - 1 - i).kind();
            assertOneOf(outcome, "STARTED and IN_PROGRESS", "IN_PROGRESS and STARTED");
        }
    }

    private void assertOneWinnerEach(int attempt, List<Attempt> keys) throws Exception {
        for (Attempt key : keys) {
            List<Attempt> racers =
                    Stream.generate(() -> rival(key)).limit(THREADS).toList();

            List<Kind> answers =
                    Race.of(each(racers, racer -> () -> claim(racer).kind()));

            assertEquals(1, Collections.frequency(answers, Kind.STARTED), "winners among " + answers);
            assertEquals(THREADS - 1, Collections.frequency(answers, Kind.IN_PROGRESS), "losers among " + answers);
            assertHolds(racers.get(answers.indexOf(Kind.STARTED)));
            assertEquals(attempt, recordOf(key).attempt(), "attempt");
        }
    }

    private static void assertOneOf(String outcome, String one, String other) {
        assertTrue(
                outcome.equals(one) || outcome.equals(other),
                () -> "Expected <" + one + "> or <" + other + ">, but was <" + outcome + ">");
    }

    private static List<Attempt> rounds(Supplier<Attempt> prepare) {
        return Stream.generate(prepare).limit(ROUNDS).toList();
    }

    private List<Attempt> agedRounds(Supplier<Attempt> prepare) throws Exception {
        List<Attempt> prepared = rounds(prepare);
        waitOutTicks();
        return prepared;
    }
}
