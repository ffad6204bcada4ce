package dev.onceguard.testkit;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.onceguard.store.Claim;
import dev.onceguard.store.IdempotencyStore.Backlog;
import dev.onceguard.store.IdempotencyStore.Expiries;
import dev.onceguard.store.IdempotencyStore.Stage;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.RecordState;
import dev.onceguard.store.Rule;
import dev.onceguard.store.StoredRecord;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;

/** Listing, counting, reporting and erasing. They are optional, so a store that lacks one skips its tests. */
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
    final void theBacklogCountsUnfinishedRecordsByStageWithTheOldestOfEach() throws Exception {
        assumeSupported(() -> store().backlog());
        assertEquals(List.of(0L, 0L, 0L, 0L), counts(store().backlog()));
        completed(fresh());
        expiringInEveryState();
        failed(fresh());
        lapsing();
        lapsing();
        for (int i = 0; i < 3; i++) {
            halfDone(fresh());
        }
        assertTrue(store().renew(running(fresh()).owner(), STEPS));
        Duration waited = waitOutTicks();
        for (int i = 0; i < 3; i++) {
            failed(fresh());
        }

        Backlog backlog = store().backlog();

        assertEquals(List.of(1L, 2L, 3L, 4L), counts(backlog));
        for (Stage stage : Stage.values()) {
            assertWithin(waited, waited.plusMinutes(5), backlog.oldest(stage));
        }
    }

    @Test
    final void eachDatabaseIsAStoreThatAnyThreadMayUse() {
        Attempt attempt = running(fresh());

        assertTrue(store().databases().stream()
                .anyMatch(database -> database.find(attempt.id()).isPresent()));
    }

    @Test
    final void unfinishedRecordsThatPurgesTakeAreReportedOnceEach() throws Exception {
        Gone gone = watchExpiries();
        List<RecordId> unfinished = new ArrayList<>();
        for (int i = 0; i < 10; i++) {
            expiringInEveryState().stream().skip(1).map(Attempt::id).forEach(unfinished::add);
        }
        failed(fresh());
        waitOutTicks();

        Race.of(Collections.<Supplier<Integer>>nCopies(4, () -> store().purgeExpired(100)));
        store().purgeExpired(100);

        assertEquals(unfinished.stream().sorted().toList(), gone.ids());
    }

    @Test
    final void anUnfinishedRecordThatAClaimReplacesIsReportedAsItWas() throws Exception {
        Gone gone = watchExpiries();
        Attempt alone = halfDone(fresh().withRetention(tick()));
        List<Attempt> batch = expiringInEveryState();
        Attempt takenOver = lapsing();
        waitOutTicks();

        assertStarted(2, null, claim(rival(takenOver)));
        assertStarted(1, null, claim(rival(alone)));
        store().claimAll(batch.stream().map(old -> rival(old).claim()).toList());
        store().purgeExpired(100);

        assertEquals(
                Stream.of(alone, batch.get(1), batch.get(2))
                        .map(Attempt::id)
                        .sorted()
                        .toList(),
                gone.ids());
        assertEquals(
                List.of(Stage.STALLED, Stage.HALF_DONE, Stage.FAILED),
                gone.records.stream()
                        .map(found -> Rule.stage(found, found.expiresAt()).orElseThrow())
                        .sorted()
                        .toList());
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

    private Attempt halfDone(Attempt attempt) {
        assertTrue(store().renew(running(attempt).owner(), STEPS) && store().fail(attempt.owner()));
        return attempt;
    }

    private static List<Long> counts(Backlog backlog) {
        return Stream.of(Stage.RUNNING, Stage.STALLED, Stage.HALF_DONE, Stage.FAILED)
                .map(backlog::count)
                .toList();
    }

    private Gone watchExpiries() {
        Optional<Expiries> expiries = store().unwrap(Expiries.class);
        Assumptions.assumeTrue(expiries.isPresent(), "The store does not see its records expire");
        Gone gone = expiries.orElseThrow().watcher(Gone.class, Gone::new);
        gone.records.clear();
        return gone;
    }

    private static final class Gone implements Consumer<StoredRecord> {
        final List<StoredRecord> records = new CopyOnWriteArrayList<>();

        @Override
        public void accept(StoredRecord expired) {
            records.add(expired);
        }

        List<RecordId> ids() {
            return records.stream().map(StoredRecord::id).sorted().toList();
        }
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
