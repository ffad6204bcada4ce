package dev.onceguard.testkit;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.ClaimResult.Kind;
import dev.onceguard.store.IdempotencyStore.Renewal;
import dev.onceguard.store.RecordState;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The batch forms answer as the single forms would, in the order asked. */
abstract class BatchContract extends ValueContract {

    @Test
    final void emptyBatchHasNoAnswers() {
        assertEquals(List.of(), store().claimAll(List.of()));
        assertEquals(List.of(), store().completeAll(List.of()));
        assertEquals(List.of(), store().failAll(List.of()));
        assertEquals(List.of(), store().renewAll(List.of()));
    }

    @Test
    final void batchOfClaimsGetsEachItsOwnAnswer() throws Exception {
        Attempt done = completed(fresh());
        Attempt crashed = lapsing();
        assertTrue(store().renew(crashed.owner(), STEPS));
        List<Attempt> batch = List.of(
                fresh(),
                rival(done),
                rival(running(fresh())),
                rival(completed(fresh())).withOtherPayload(),
                rival(crashed),
                rival(failed(fresh())),
                rival(expiring()).withOtherPayload(),
                running(fresh()));
        waitOutTicks();

        List<ClaimResult> answers = store().claimAll(each(batch, Attempt::claim));

        assertEquals(batch.size(), answers.size());
        assertStarted(1, null, answers.get(0));
        assertReplay(done.result(), answers.get(1));
        assertEquals(Kind.IN_PROGRESS, answers.get(2).kind());
        assertEquals(Kind.MISMATCH, answers.get(3).kind());
        assertStarted(2, STEPS, answers.get(4));
        assertStarted(2, null, answers.get(5));
        assertStarted(1, null, answers.get(6));
        assertStarted(1, null, answers.get(7));
        IntStream.of(0, 4, 5, 6, 7).mapToObj(batch::get).forEach(this::assertHolds);
    }

    @Test
    final void batchOfCompletionsIsFencedOneByOne() {
        List<Attempt> batch = mixedOwners();

        assertEquals(
                List.of(true, false, false, true, false, true), store().completeAll(each(batch, Attempt::completion)));

        assertReplays(batch.get(0));
        assertEquals(RecordState.IN_PROGRESS, recordOf(batch.get(1)).state());
        assertReplays(batch.get(5));
    }

    @Test
    final void batchOfFailuresIsFencedOneByOne() {
        List<Attempt> batch = mixedOwners();

        assertEquals(List.of(true, false, false, false, false, true), store().failAll(each(batch, Attempt::owner)));

        assertEquals(RecordState.FAILED, recordOf(batch.get(0)).state());
        assertEquals(RecordState.IN_PROGRESS, recordOf(batch.get(1)).state());
        assertReplays(batch.get(3));
    }

    @Test
    final void batchOfRenewalsIsFencedOneByOneAndGivesEachItsOwnLease() {
        List<Attempt> batch = new ArrayList<>(mixedOwners());
        assertTrue(store().renew(batch.get(0).owner(), STEPS));
        batch.set(0, batch.get(0).withLease(ages().multipliedBy(3)));
        batch.set(5, batch.get(5).withLease(ages().multipliedBy(5)).withRetention(ages()));

        assertEquals(
                List.of(Renewal.RENEWED, Renewal.LOST, Renewal.LOST, Renewal.LOST, Renewal.LOST, Renewal.RENEWED),
                store().renewAll(each(batch, Attempt::owner)));

        assertLeaseEnds(batch.get(0).lease(), batch.get(0));
        assertLeaseEnds(batch.get(5).lease(), batch.get(5));
        assertArrayEquals(STEPS, recordOf(batch.get(0)).result());
    }

    @Test
    final void largeBatchKeepsItsOrder() {
        List<Attempt> batch = Stream.generate(this::fresh).limit(1200).toList();
        List<ClaimResult> firsts = store().claimAll(each(batch, Attempt::claim));
        assertEquals(Collections.nCopies(1200, Kind.STARTED), each(firsts, ClaimResult::kind));
        assertEquals(Collections.nCopies(1200, Renewal.RENEWED), store().renewAll(each(batch, Attempt::owner)));

        List<Attempt> evenOwners = each(batch, attempt -> isEven(attempt) ? attempt : rival(attempt));
        assertEquals(each(batch, BatchContract::isEven), store().completeAll(each(evenOwners, Attempt::completion)));
        assertEquals(each(batch, attempt -> !isEven(attempt)), store().failAll(each(batch, Attempt::owner)));

        List<ClaimResult> seconds =
                store().claimAll(each(batch, attempt -> rival(attempt).claim()));
        assertEquals(batch.size(), seconds.size());
        for (int i = 0; i < batch.size(); i++) {
            if (isEven(batch.get(i))) {
                assertReplay(batch.get(i).result(), seconds.get(i));
            } else {
                assertStarted(2, null, seconds.get(i));
            }
        }
    }

    static <T, R> List<R> each(List<T> elements, Function<T, R> part) {
        return elements.stream().map(part).toList();
    }

    private static boolean isEven(Attempt attempt) {
        return attempt.token() % 2 == 0;
    }

    private List<Attempt> mixedOwners() {
        return List.of(
                running(fresh()),
                rival(running(fresh())),
                fresh(),
                completed(fresh()),
                failed(fresh()),
                running(fresh()));
    }
}
