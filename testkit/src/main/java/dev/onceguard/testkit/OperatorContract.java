package dev.onceguard.testkit;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.onceguard.store.Claim;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.RecordState;
import dev.onceguard.store.Rule;
import dev.onceguard.store.StoredRecord;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;

/** Listing and erasing. They are optional, so a store that lacks one skips its tests. */
abstract class OperatorContract extends RemovalContract {

    private static final byte[] ERASED = Rule.erased();
    private static final byte[] CUSTOMER = {0, 0, 0, 2, 'a', '%'};

    @Test
    final void unfinishedListsRunningAndFailedRecordsOldestFirst() throws Exception {
        assumeSupported(() -> store().unfinished(Duration.ZERO, 1));
        Attempt oldest = failed(fresh());
        completed(fresh());
        expiringInEveryState();
        waitOutTicks();
        Attempt middle = lapsing();
        waitOutTicks();
        Attempt newest = running(fresh());

        assertEquals(List.of(oldest.id(), middle.id(), newest.id()), unfinished(Duration.ZERO, 10));
        assertEquals(List.of(oldest.id(), middle.id()), unfinished(Duration.ZERO, 2));
        assertEquals(List.of(oldest.id(), middle.id()), unfinished(tick().multipliedBy(2), 2));
        assertEquals(List.of(), unfinished(ages(), 10));
    }

    @Test
    final void erasingTakesTheResultsAndStepsUnderAPrefixAndNothingElse() {
        assumeSupported(() -> store().eraseResults(CUSTOMER, ERASED));
        Attempt exact = startedIn(CUSTOMER);
        Attempt narrower = startedIn(new byte[] {0, 0, 0, 2, 'a', '%', 0, 0, 0, 1, 'b'});
        Attempt withSteps = startedIn(CUSTOMER);
        Attempt withNothing = startedIn(CUSTOMER);
        List<Attempt> others = List.of(
                startedIn(new byte[] {0, 0, 0, 2, 'A', '%'}),
                startedIn(new byte[] {0, 0, 0, 2, 'a', 'b'}),
                startedIn(new byte[] {0, 0, 0, 3, 'a', '%', 'c'}),
                startedIn(new byte[] {0, 0, 0, 1, 'a'}));
        others.forEach(other -> assertTrue(complete(other)));
        assertTrue(complete(exact) && complete(narrower));
        assertTrue(store().renew(withSteps.owner(), STEPS) && store().fail(withSteps.owner()));
        assertTrue(store().fail(withNothing.owner()));
        StoredRecord before = recordOf(exact);

        assertEquals(3, store().eraseResults(CUSTOMER, ERASED));

        assertEquals(describe(before.toBuilder().result(ERASED).build()), describe(recordOf(exact)));
        assertReplay(ERASED, claim(rival(narrower)));
        assertEquals(RecordState.FAILED, recordOf(withSteps).state());
        assertStarted(2, ERASED, claim(rival(withSteps)));
        assertArrayEquals(null, recordOf(withNothing).result());
        others.forEach(this::assertReplays);
        assertEquals(0, store().eraseResults(CUSTOMER, ERASED));
    }

    @Test
    final void anOwnerThatIsRunningCannotUndoAnErasure() {
        assumeSupported(() -> store().eraseResults(CUSTOMER, ERASED));
        Attempt single = startedIn(CUSTOMER);
        List<Attempt> batch = List.of(startedIn(CUSTOMER), startedIn(CUSTOMER));
        assertTrue(store().renew(batch.get(0).owner(), STEPS));

        assertEquals(3, store().eraseResults(CUSTOMER, ERASED));

        assertTrue(store().renew(single.owner(), STEPS), "the owner keeps its key");
        assertTrue(store().extendSteps(single.owner(), Arrays.copyOf(STEPS, STEPS.length + 1), STEPS.length));
        assertArrayEquals(ERASED, recordOf(single).result(), "steps after the erasure");
        assertTrue(complete(single));
        assertEquals(
                List.of(true, true),
                store().completeAll(batch.stream().map(Attempt::completion).toList()));
        assertReplay(ERASED, claim(rival(single)));
        batch.forEach(attempt -> assertReplay(ERASED, claim(rival(attempt))));
    }

    private Attempt startedIn(byte[] scope) {
        Attempt attempt = fresh();
        Claim usual = attempt.claim();
        assertStarted(1, null, store().claim(Claim.of(usual.owner(), scope, usual.key(), usual.fingerprint())));
        return attempt;
    }

    private List<RecordId> unfinished(Duration olderThan, int limit) {
        return store().unfinished(olderThan, limit).stream()
                .map(StoredRecord::id)
                .toList();
    }

    private static void assumeSupported(Runnable call) {
        try {
            call.run();
        } catch (UnsupportedOperationException e) {
            Assumptions.abort(String.valueOf(e.getMessage()));
        }
    }
}
