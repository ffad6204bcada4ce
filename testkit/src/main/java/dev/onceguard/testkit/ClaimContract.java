package dev.onceguard.testkit;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.ClaimResult.Kind;
import dev.onceguard.store.RecordState;
import dev.onceguard.store.StoredRecord;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Each row of the rule. */
abstract class ClaimContract extends Fixture {

    @Test
    final void unknownKeyStartsAttemptOneAndIsRecorded() {
        Attempt first = fresh();
        assertAbsent(first);

        StoredRecord record = recordOf(running(first));

        assertEquals(first.id(), record.id());
        assertArrayEquals(first.claim().scope(), record.scope());
        assertArrayEquals(first.claim().key(), record.key());
        assertArrayEquals(first.claim().fingerprint(), record.fingerprint());
        assertEquals(RecordState.IN_PROGRESS, record.state());
        assertEquals(first.token(), record.token());
        assertEquals(1, record.attempt());
        assertNull(record.result());
        assertSpan(first.lease(), record.startedAt(), record.leaseEndsAt());
        assertSpan(first.retention(), record.leaseEndsAt(), record.expiresAt());
    }

    @Test
    final void expiredRecordCountsAsAbsentBeforeAnyPurge() throws Exception {
        List<Attempt> samePayload = expiringInEveryState();
        List<Attempt> otherPayload = expiringInEveryState();
        List<Attempt> sameToken = expiringInEveryState();
        waitOutTicks();

        samePayload.forEach(old -> assertStartsAnew(rival(old)));
        otherPayload.forEach(old -> assertStartsAnew(rival(old).withOtherPayload()));
        sameToken.forEach(old -> assertStartsAnew(rival(old).withToken(old.token())));
    }

    @Test
    final void anotherPayloadIsAMismatchInEveryState() throws Exception {
        List<Attempt> firsts = List.of(running(fresh()), lapsing(), completed(fresh()), failed(fresh()));
        waitOutTicks();

        for (Attempt first : firsts) {
            String before = describe(recordOf(first));
            assertEquals(Kind.MISMATCH, claim(rival(first).withOtherPayload()).kind(), before);
            assertEquals(Kind.MISMATCH, claim(first.withOtherPayload()).kind(), before);
            assertEquals(before, describe(recordOf(first)));
        }
    }

    @Test
    final void completedRecordReplaysAndStaysAsItIs() throws Exception {
        Attempt first = completed(fresh().withLease(tick()));
        String before = describe(recordOf(first));
        waitOutTicks();

        assertReplays(first);
        assertReplay(first.result(), claim(first));
        assertEquals(before, describe(recordOf(first)));
    }

    @Test
    final void claimSentTwiceStartsTheSameAttempt() {
        Attempt first = running(fresh());
        assertStarted(1, null, claim(first));
        assertTrue(store().renew(first.owner(), STEPS));
        assertTrue(store().fail(first.owner()));

        Attempt second = rival(first);
        assertStarted(2, STEPS, claim(second));
        assertStarted(2, STEPS, claim(second));
        assertHolds(second);
    }

    @Test
    final void claimSentTwiceStartsItsLeaseAfresh() throws Exception {
        Attempt first = lapsing();
        waitOutTicks();

        assertStarted(1, null, claim(first.withLease(ages())));
        assertHolds(first);
    }

    @Test
    final void runningLeaseKeepsOthersOutAndTellsTheTimeLeft() throws Exception {
        Attempt first = running(fresh().withRetention(tick()));
        String before = describe(recordOf(first));
        Duration left = first.lease().minus(waitOutTicks());

        ClaimResult answer = claim(rival(first).withLease(tick()));

        assertEquals(Kind.IN_PROGRESS, answer.kind());
        assertWithin(left.minusMinutes(5), left, answer.leaseLeft());
        assertEquals(before, describe(recordOf(first)));
    }

    @Test
    final void runningAttemptHasItsOwnAgeOrNone() throws Exception {
        Attempt first = running(fresh());
        Attempt lapsed = lapsing();
        Duration passed = waitOutTicks();
        assertEquals(Kind.STARTED, claim(rival(lapsed).withLease(first.lease())).kind());

        Duration age = claim(rival(first)).age();

        if (!age.isZero()) {
            assertWithin(passed, passed.plusMinutes(5), age);
        }
        assertWithin(Duration.ZERO, Duration.ofMinutes(5), claim(rival(lapsed)).age());
    }

    @Test
    final void failedRunLetsTheSamePayloadRunAgain() {
        Attempt first = failed(fresh());
        assertEquals(RecordState.FAILED, recordOf(first).state());

        assertStarted(2, null, claim(first));
        assertTrue(store().fail(first.owner()));
        Attempt third = rival(first);
        assertStarted(3, null, claim(third));
        assertHolds(third);
    }

    @Test
    final void lapsedLeaseIsTakenOverAndTheFirstStartIsKept() throws Exception {
        Attempt second = rival(lapsing());
        Duration passed = waitOutTicks();

        assertStarted(2, null, claim(second));

        assertHolds(second);
        assertLeaseEnds(passed.plus(second.lease()), second);
    }

    @Test
    final void nextAttemptInheritsTheLatestSteps() throws Exception {
        Attempt crashed = lapsing();
        Attempt failing = running(fresh());
        for (Attempt first : List.of(crashed, failing)) {
            assertTrue(store().renew(first.owner(), randomBytes(20)));
            assertTrue(store().renew(first.owner(), STEPS));
            assertTrue(store().renew(first.owner(), null));
            assertArrayEquals(STEPS, recordOf(first).result());
        }
        assertTrue(store().fail(failing.owner()));
        waitOutTicks();

        for (Attempt second : List.of(rival(crashed), rival(failing))) {
            assertStarted(2, STEPS, claim(second));
            assertTrue(complete(second));
            assertReplays(second);
        }
    }

    @Test
    final void extendedStepsAreWholeWhateverIsRepeatedOrMissed() {
        Attempt attempt = running(fresh());
        byte[] all = randomBytes(40);

        // Each pair is what the store is told it has, and what it must have afterwards.
        for (int[] lengths : new int[][] {{0, 10}, {0, 10}, {10, 20}, {10, 20}, {10, 30}, {30, 40}}) {
            byte[] steps = Arrays.copyOf(all, lengths[1]);
            assertTrue(store().extendSteps(attempt.owner(), steps, lengths[0]));
            assertArrayEquals(steps, recordOf(attempt).result());
        }
        assertFalse(store().extendSteps(rival(attempt).owner(), Arrays.copyOf(all, 50), 40));
        assertArrayEquals(all, recordOf(attempt).result());
    }

    @Test
    final void neitherStepsNorAttemptsOutliveTheirRecord() throws Exception {
        Attempt second = rival(failed(fresh()));
        assertStarted(2, null, claim(second));
        assertTrue(store().renew(second.withLease(tick()).withRetention(tick()).owner(), STEPS));
        waitOutTicks();

        assertStartsAnew(rival(second));
    }

    /** The lease ends this long after the first start, or a little later, and the record a retention after that. */
    final void assertLeaseEnds(Duration afterStart, Attempt attempt) {
        StoredRecord record = recordOf(attempt);
        assertWithin(afterStart, afterStart.plusMinutes(5), Duration.between(record.startedAt(), record.leaseEndsAt()));
        assertSpan(attempt.retention(), record.leaseEndsAt(), record.expiresAt());
    }

    private void assertStartsAnew(Attempt next) {
        assertAbsent(next);
        StoredRecord record = recordOf(running(next));
        assertNull(record.result());
        assertSpan(next.lease(), record.startedAt(), record.leaseEndsAt());
        assertHolds(next);
    }
}
