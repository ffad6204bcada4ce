package dev.onceguard.testkit;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.onceguard.store.ClaimResult.Kind;
import dev.onceguard.store.IdempotencyStore.Renewal;
import dev.onceguard.store.RecordState;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Who may complete, fail and renew, and what each does. */
abstract class OwnerContract extends ClaimContract {

    @Test
    final void retentionCountsFromCompletionOrFailure() throws Exception {
        Attempt completing = running(fresh());
        Attempt failing = running(fresh());
        Duration passed = waitOutTicks();

        assertTrue(complete(completing));
        assertTrue(store().fail(failing.owner()));

        assertEquals(RecordState.COMPLETED, recordOf(completing).state());
        assertArrayEquals(completing.result(), recordOf(completing).result());
        assertLeaseEnds(passed, completing);
        assertLeaseEnds(passed, failing);
    }

    @Test
    final void renewalStartsTheLeaseAfreshAndMovesTheExpiry() throws Exception {
        Attempt owner = running(fresh());
        Duration passed = waitOutTicks();

        assertTrue(store().renew(owner.owner(), null));

        assertLeaseEnds(passed.plus(owner.lease()), owner);
        assertEquals(1, recordOf(owner).attempt());
    }

    @Test
    final void renewalThatChangesNothingStillSucceeds() {
        Attempt owner = running(fresh());
        for (int i = 0; i < 20; i++) {
            assertTrue(store().renew(owner.owner(), STEPS));
            assertEquals(List.of(Renewal.RENEWED), store().renewAll(List.of(owner.owner())));
        }
    }

    @Test
    final void ownerPastItsLeaseCarriesOnIfNobodyTookOver() throws Exception {
        Attempt completing = lapsing();
        Attempt failing = lapsing();
        Attempt renewing = lapsing();
        waitOutTicks();

        assertTrue(complete(completing));
        assertTrue(store().fail(failing.owner()));
        assertTrue(store().renew(renewing.withLease(ages()).owner(), null));

        assertReplays(completing);
        assertEquals(RecordState.FAILED, recordOf(failing).state());
        assertHolds(renewing);
    }

    @Test
    final void staleOwnerCannotTouchItsSuccessor() throws Exception {
        Attempt stale = lapsing();
        waitOutTicks();
        Attempt successor = rival(stale);
        assertStarted(2, null, claim(successor));

        assertPowerless(stale);
        assertTrue(complete(successor));
        assertPowerless(stale);
        assertReplays(successor);
    }

    @Test
    final void ownerOfAnExpiredRecordCannotReviveItOrTouchTheNextOne() throws Exception {
        List<Attempt> owners = expiringInEveryState();
        waitOutTicks();

        for (Attempt stale : owners) {
            assertPowerless(stale.withLease(ages()).withRetention(ages()));
            running(rival(stale));
            assertPowerless(stale);
        }
    }

    @Test
    final void onlyAClaimCreatesARecord() {
        assertPowerless(fresh());
    }

    @Test
    final void failedAttemptIsOver() {
        assertPowerless(failed(fresh()));
    }

    @Test
    final void completedRecordCannotBeFailedOrRenewed() {
        Attempt owner = completed(fresh());

        assertFalse(store().fail(owner.owner()), "fail after complete");
        assertFalse(store().renew(owner.owner(), STEPS), "renew after complete");
        assertReplays(owner);
    }

    @Test
    final void repeatedCompletionSucceedsAndChangesNothing() throws Exception {
        Attempt owner = completed(fresh());
        String before = describe(recordOf(owner));
        waitOutTicks();

        assertTrue(complete(owner));
        assertTrue(store().complete(owner.owner(), randomBytes(5)));
        assertEquals(before, describe(recordOf(owner)));
    }

    @Test
    final void everyBitOfTheTokenCounts() {
        Attempt owner = running(fresh());
        for (int bit = 0; bit < Long.SIZE; bit++) {
            Attempt other = owner.withToken(owner.token() ^ (1L << bit));
            assertEquals(Kind.IN_PROGRESS, claim(other).kind(), "bit " + bit);
            assertPowerless(other);
        }
        assertTrue(complete(owner));
    }

    @Test
    final void anyNumberIsAToken() {
        for (long token : new long[] {0, -1, Long.MIN_VALUE, Long.MAX_VALUE}) {
            Attempt owner = running(fresh().withToken(token));
            assertHolds(owner);
            assertTrue(complete(owner));
        }
    }
}
