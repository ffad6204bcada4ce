package dev.onceguard;

import static java.time.Duration.ofSeconds;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyRecord.Writes;
import dev.onceguard.internal.format.Results;
import dev.onceguard.internal.format.StoredSteps;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Rule;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class StepInTransactionTest extends TransactionFixture {
    @Test
    void aStepThatCommittedRunsNeitherInThisAttemptNorInTheNext() {
        try (Reservation first = reserve()) {
            assertThat(stepIn(open(), first, "order", "first")).isEqualTo("first");
            current.commit();
            assertThatIllegalStateException()
                    .isThrownBy(() -> stepIn(open(), first, "order", "again"))
                    .withMessageContaining("its own name");
            current.commit();
        }
        assertThat(run(second -> second.step("order", TEXT, key -> "again")).value())
                .isEqualTo("first");
    }

    @Test
    void aListenerHearsOfEachTransactionThatHoldsAResult() {
        Reservation reservation = reserve();
        List<Boolean> heard = new ArrayList<>();
        CommitMarks.of(reservation).whenLocked((joined, hasResult) -> {
            assertThat(joined.unwrap(Transaction.class)).containsSame(current);
            heard.add(hasResult);
        });

        reservation.step("charge", TEXT, key -> "paid");
        assertThat(heard).isEmpty();
        stepIn(open(), reservation, "order", "first");
        current.commit();
        reservation.completeIn(open(), TEXT, "done");
        current.commit();

        assertThat(heard).containsExactly(true, true);
    }

    @Test
    void andAnotherOfEachThatSkipsAStep() {
        List<Transaction> heard = new ArrayList<>();
        for (int attempt = 1; attempt <= 2; attempt++) {
            try (Reservation reservation = reserve()) {
                CommitMarks.of(reservation)
                        .whenSkipped(joined ->
                                heard.add(joined.unwrap(Transaction.class).orElseThrow()));
                Transaction own = open();
                stepIn(own, reservation, "order", "first");
                assertThat(heard).isEqualTo(attempt == 1 ? List.of() : List.of(own));
                current.commit();
            }
        }
    }

    @Test
    void aStepThatRolledBackRunsAgain() {
        Reservation reservation = reserve();
        stepIn(open(), reservation, "order", "undone");
        current.rollBack();
        assertThat(stepIn(open(), reservation, "order", "again")).isEqualTo("again");
        current.rollBack();
        assertThat(reservation.step("order", TEXT, key -> "outside")).isEqualTo("outside");
        assertThat(found().writes()).isEqualTo(Writes.NONE_RECORDED);
    }

    @Test
    void aTransactionThatIsTriedAgainGetsTheStepThatItRanBefore() {
        Reservation reservation = reserve();
        open();
        reservation.step("charge", TEXT, key -> "first");
        current.rollBack();
        open();
        assertThat(reservation.step("charge", TEXT, key -> "again")).isEqualTo("first");
    }

    @Test
    void aLaterStepKeepsWhatCommittedAndDoesNotBringBackWhatRolledBack() {
        Reservation reservation = reserve();
        stepIn(open(), reservation, "order", "kept");
        current.commit();
        stepIn(open(), reservation, "stock", "undone");
        current.rollBack();
        reservation.step("mail", TEXT, key -> "sent");
        assertThat(found().steps().keySet()).containsExactly("order", "mail");
        assertThat(found().writes()).isEqualTo(Writes.SOME);
    }

    @Test
    void theRecordStillTellsOfACommitAfterTheStepsOfALaterAttempt() {
        try (Reservation first = reserve()) {
            stepIn(open(), first, "order", "kept");
            current.commit();
        }
        reserve().step("mail", TEXT, key -> "sent");
        assertThat(found().writes()).isEqualTo(Writes.SOME);
    }

    @Test
    void oneTransactionMayHaveSeveralStepsAndSeesItsOwn() {
        Reservation reservation = reserve();
        stepIn(open(), reservation, "order", "first");
        stepIn(current, reservation, "stock", "taken");
        CommitMarks.of(reservation).allowAgain("order");
        assertThat(stepIn(current, reservation, "order", "again")).isEqualTo("first");
        assertThat(found().steps()).isEmpty();
        current.commit();
        assertThat(found().steps().keySet()).containsExactly("order", "stock");
    }

    @Test
    void aStepThatWouldWaitForItsOwnThreadsTransactionIsRefused() {
        Reservation reservation = reserve();
        stepIn(open(), reservation, "order", "first");
        assertThatIllegalStateException()
                .isThrownBy(() -> reservation.step("mail", TEXT, key -> "sent"))
                .withMessageContaining("another transaction holds the record");
        assertThatIllegalStateException()
                .isThrownBy(() -> stepIn(open(), reservation, "audit", "nested"))
                .withMessageContaining("another transaction holds the record");
    }

    @Test
    void aStaleOwnersTransactionCannotCommitItsStep() {
        Reservation stale = reserve();
        time.freeze(guard.lease());
        var unused = beginElsewhere();
        assertThatThrownBy(() -> stepIn(open(), stale, "order", "twice")).isInstanceOf(ReservationLostException.class);
        assertThat(doomed).containsExactly(false);
    }

    @Test
    void norCanOneWhoseStepTheStoreFailedToTake() {
        Reservation reservation = reserve();
        open().goDown();
        assertThatThrownBy(() -> stepIn(current, reservation, "order", "unrecorded"))
                .isInstanceOf(StoreUnavailableException.class)
                .hasMessageContaining("rolled back, and a retry is safe");
        assertThat(doomed).containsExactly(false);
    }

    @Test
    void aPlainStepThatFailsToBeStoredLeavesTheCallersTransactionAlone() {
        Reservation reservation = reserve();
        open();
        store.goDown();
        assertThatThrownBy(() -> reservation.step("charge", TEXT, key -> "charged"))
                .hasMessageContaining("A step ran but was not stored");
        assertThat(doomed).isEmpty();
    }

    @Test
    void aWriteThatMayRollBackDoesNotCountAsARenewal() {
        Reservation reservation = reserve();
        time.freeze(ofSeconds(29));
        stepIn(open(), reservation, "order", "undone");
        current.rollBack();
        time.freeze(ofSeconds(1));
        assertThat(reservation.lost()).isTrue();
        reservation.step("mail", TEXT, key -> "sent");
        assertThat(reservation.lost()).isFalse();
    }

    @Test
    void afterAnErasureAStepThatMayHaveCommittedDoesNotRunAgain() {
        Reservation reservation = reserve();
        CommitMarks.of(reservation).allowAgain("order");
        stepIn(open(), reservation, "order", "first");
        current.commit();
        map.write(stored().toBuilder().result(Rule.erased()).build());
        assertThat(reservation.step("order", TEXT, key -> "again")).isEqualTo("first");
    }

    @Test
    void aKeyWhoseStepMayHaveCommittedIsNotReleasedToAnotherPayload() {
        Reservation reservation = reserve();
        stepIn(open(), reservation, "order", "first");
        current.commit();
        guard.release(reservation);
        assertThat(guard.begin(SCOPE, KEY, PayloadFingerprint.none())).isInstanceOf(Outcome.Mismatch.class);
    }

    @Test
    void aStepsResultLiftsTheMarkThatItsTransactionGotFromOutside() {
        Reservation reservation = reserve();
        CommitMarks.of(reservation).allowAgain("order");
        var unused = CommitMarks.of(reservation).mark("order", "Orders.save", null);
        stepIn(open(), reservation, "order", "first");
        current.commit();
        assertThat(reservation.step("order", TEXT, key -> "again")).isEqualTo("first");
    }

    @Test
    void aStepInATransactionCountsTowardsTheThousand() {
        Map<String, byte[]> earlier = new LinkedHashMap<>();
        IntStream.range(0, 999).forEach(i -> earlier.put("s" + i, Results.of(null)));
        try (Reservation first = reserve()) {
            map.renew(first.hold().owner(), StoredSteps.write(earlier, false));
        }
        Reservation second = reserve();
        stepIn(open(), second, "last", "fits");
        assertThatIllegalStateException()
                .isThrownBy(() -> stepIn(current, second, "more", ""))
                .withMessageContaining("at most 1000 steps");
    }

    @Test
    void stepInNeedsAJoinedStoreAndAReservationThatIsNotJoined() {
        try (Reservation leased = reserve()) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> stepIn(store, leased, "order", ""))
                    .withMessageContaining("store.joining(connection)");
        }
        open();
        Reservation joined = reserve();
        assertThatIllegalStateException().isThrownBy(() -> stepIn(current, joined, "order", ""));
        assertThatIllegalStateException().isThrownBy(() -> joined.stepAsync("order", TEXT, key -> completedFuture("")));
    }

    @Test
    void aStepWhoseCommitIsStillUnderWayIsWaitedFor() {
        guard = guard.using(store);
        Reservation reservation = reserve();
        CommitMarks.of(reservation).allowAgain("order");
        Transaction unseen = open();
        current = null;
        stepIn(unseen, reservation, "order", "first");
        // Only a write waits for the lock. A read would see the record as it was.
        store.before = method -> {
            if (method.equals("renew") && !unseen.hasEnded()) {
                unseen.commit();
            }
        };
        assertThat(reservation.step("order", TEXT, key -> "again")).isEqualTo("first");
        store.calls.clear();
        reservation.step("order", TEXT, key -> "again");
        assertThat(store.calls).as("once it is known").isEmpty();
    }

    private static String stepIn(IdempotencyStore joined, Reservation reservation, String name, String value) {
        return reservation.stepIn(joined, name, TEXT, key -> value);
    }
}
