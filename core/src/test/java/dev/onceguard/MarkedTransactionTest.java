package dev.onceguard;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyRecord.Writes;
import dev.onceguard.store.IdempotencyStore.Location;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What a framework's transaction support can rely on when it marks the transactions of an attempt. */
class MarkedTransactionTest extends TransactionFixture {
    private final List<CommitMarks> everWatched = new ArrayList<>();

    @Override
    public Runnable watch(CommitMarks marks) {
        everWatched.add(marks);
        return super.watch(marks);
    }

    @Test
    void aMarkInsideATransactionStandsOrFallsWithIt() {
        try (Reservation first = reserve()) {
            CommitMarks.of(first).mark("", "Orders.save", open()).run();
            current.rollBack();
        }
        try (Reservation second = reserve()) {
            var unused = CommitMarks.of(second).mark("", "Stock.take", open());
            current.commit();
        }
        assertThatThrownBy(this::retry)
                .isInstanceOf(ResultUnavailableException.class)
                .hasMessageContaining("Stock.take");
    }

    @Test
    void aBatchThatIsCompletedByHandIsMarkedInTheOrderOfItsIds() {
        joinable = false;
        Map<Reservation, String> values = new LinkedHashMap<>();
        reserve(10).forEach(reservation -> values.put(reservation, "done"));
        open();

        assertThat(guard.completeAll(values, TEXT)).isEmpty();

        assertThat(everWatched.stream()
                        .map(marks -> marks.reservation().hold().claim().id()))
                .hasSize(10)
                .isSorted();
        current.commit();
    }

    @Test
    void aTransactionInWhichTheOperationFailedCannotCommit() {
        Reservation reservation = reserve();
        reservation.close();
        assertThatIllegalStateException()
                .isThrownBy(() -> CommitMarks.of(reservation).mark("", "Orders.save", null))
                .withMessageContaining("failed and may run again");
    }

    @Test
    void oneThatCommitsAfterTheAnswerIsStoredNeedsNoMark() {
        Reservation reservation = reserve();
        guard.complete(reservation, TEXT, "done");
        store.calls.clear();
        CommitMarks.of(reservation).mark("", "Audit.log", null).run();
        assertThat(store.calls).isEmpty();
    }

    @Test
    void norDoesOneThatHoldsAStepOrTheAnswer() {
        try (Reservation first = reserve()) {
            CommitMarks marks = CommitMarks.of(first);
            first.stepIn(open(), "order", TEXT, key -> "order");
            assertThat(marks.isLockedByCurrentTransaction()).isTrue();
            var unused = marks.mark("", "Orders.save", current);
            current.commit();
            assertThat(marks.isLockedByCurrentTransaction()).isFalse();
        }
        try (Reservation second = reserve()) {
            second.completeIn(open(), TEXT, "done");
            var unused = CommitMarks.of(second).mark("", "Orders.confirm", current);
            current.commit();
        }
        assertThat(map.size()).isOne();
    }

    @Test
    void aTransactionInsideOneThatHoldsTheRecordCommitsOnceUntilTheKeyIsForgotten() {
        commitInsideAStepsTransactionThatRollsBack();
        assertThat(found().writes()).isEqualTo(Writes.SOME);
        assertThatThrownBy(this::commitInsideAStepsTransactionThatRollsBack)
                .isInstanceOf(ResultUnavailableException.class)
                .hasMessageContaining("Audit.log");
        assertThat(guard.forget(SCOPE, KEY)).isTrue();
        commitInsideAStepsTransactionThatRollsBack();
    }

    @Test
    void aRetryThatLeavesTheRecordFreeMeetsThatMarkToo() {
        commitInsideAStepsTransactionThatRollsBack();

        assertThatThrownBy(() -> CommitMarks.of(reserve()).mark("", "Audit.log", null))
                .isInstanceOf(ResultUnavailableException.class)
                .hasMessageContaining("Audit.log");
    }

    @Test
    void asDoesOneThatFollowsAJoinedAttempt() {
        commitInsideAJoinedAttemptThatRollsBack(PAYLOAD);

        assertThatThrownBy(() -> CommitMarks.of(reserve()).mark("debit", "Audit.log", open()))
                .isInstanceOf(ResultUnavailableException.class);
    }

    @Test
    void aMarkBesideTheRecordStopsOnlyLaterAttemptsOfItsStep() {
        try (Reservation first = reserve()) {
            Transaction outer = open();
            first.stepIn(outer, "order", TEXT, key -> "undone");
            var unused = CommitMarks.of(first).mark("debit", "Ledger.debit", open());
            current.commit();
            outer.rollBack();
        }
        try (Reservation second = reserve()) {
            CommitMarks marks = CommitMarks.of(second);
            var unused = marks.markByName("stock", "Stock.take", null);
            marks.mark("stock", "Stock.take", null).run();
            marks.mark("", "Orders.save", null).run();
            assertThatThrownBy(() -> marks.mark("debit", "Ledger.debit", null))
                    .isInstanceOf(ResultUnavailableException.class);
        }
        guard.forget(SCOPE, KEY);

        assertThat(CommitMarks.of(reserve()).mark("debit", "Ledger.debit", null))
                .isNotNull();
    }

    @Test
    void aMarkByNameMeetsThatOfAJoinedAttempt() {
        commitInsideAJoinedAttemptThatRollsBack(PAYLOAD);

        assertThatThrownBy(() -> CommitMarks.of(reserve()).markByName("mail", "Mail.queue", null))
                .isInstanceOf(ResultUnavailableException.class);
    }

    @Test
    void andAJoinedAttemptMeetsOneByName() {
        try (Reservation first = reserve()) {
            var unused = CommitMarks.of(first).markByName("mail", "Mail.queue", null);
        }

        assertThatThrownBy(() -> commitInsideAJoinedAttemptThatRollsBack(PAYLOAD))
                .hasMessageContaining("Mail.queue");
    }

    @Test
    void aMarkBesideTheRecordStaysWhileATransactionReliesOnIt() {
        try (Reservation first = reserve()) {
            CommitMarks marks = CommitMarks.of(first);
            Runnable outer = marks.markByName("", "Ledger.debit", null);
            marks.markByName("", "Audit.log", null).run();
            assertThat(found().writes()).isEqualTo(Writes.SOME);
            outer.run();
            assertThat(found().writes()).isEqualTo(Writes.NONE_RECORDED);

            outer = marks.markByName("", "Ledger.debit", null);
            var unused = marks.markByName("", "Audit.log", null);
            outer.run();
        }

        assertThat(found().writes()).isEqualTo(Writes.SOME);
    }

    private void commitInsideAStepsTransactionThatRollsBack() {
        try (Reservation reservation = reserve()) {
            Transaction outer = open();
            reservation.stepIn(outer, "order", TEXT, key -> "undone");
            try {
                CommitMarks.of(reservation).mark("", "Audit.log", open()).run();
                current.commit();
            } finally {
                outer.rollBack();
            }
        }
    }

    @Test
    void aJoinedAttemptsMarkOutlivesItsRollbackAndStopsEveryPayload() {
        commitInsideAJoinedAttemptThatRollsBack(PAYLOAD);
        assertThat(guard.find(SCOPE, KEY)).isEmpty();
        for (PayloadFingerprint payload : List.of(PAYLOAD, PayloadFingerprint.none())) {
            assertThatThrownBy(() -> commitInsideAJoinedAttemptThatRollsBack(payload))
                    .isInstanceOf(ResultUnavailableException.class);
        }
        assertThat(guard.forget(SCOPE, KEY)).isTrue();
        commitInsideAJoinedAttemptThatRollsBack(PAYLOAD);
    }

    private void commitInsideAJoinedAttemptThatRollsBack(PayloadFingerprint payload) {
        Transaction outer = open();
        CommitMarks marks = CommitMarks.of(((Outcome.Started) guard.begin(SCOPE, KEY, payload)).reservation());
        try {
            open();
            var unused = marks.mark("", "Audit.log", null);
            unused = marks.markByName("mail", "Mail.queue", null);
        } finally {
            outer.rollBack();
        }
    }

    @Test
    void aRetryRunsPastAMarkByNameAndIsRefusedOnlyUnderThatName() {
        try (Reservation first = reserve()) {
            var unused = CommitMarks.of(first).markByName("mail", "Mail.queue", null);
            CommitMarks.of(first).markByName("stock", "Stock.take", null).run();
        }
        CommitMarks second = CommitMarks.of(reserve());
        var unused = second.markByName("stock", "Stock.take", null);
        second.markByName("stock", "Stock.take", null).run();
        assertThatThrownBy(() -> second.markByName("mail", "Mail.queue", null))
                .isInstanceOf(ResultUnavailableException.class)
                .hasMessageContaining("Mail.queue");
        second.reservation().close();
        assertThatThrownBy(() -> CommitMarks.of(reserve()).markByName("stock", "Stock.take", null))
                .isInstanceOf(ResultUnavailableException.class);
    }

    @Test
    void aForgottenKeyRunsPastItsMarksByName() {
        try (Reservation first = reserve()) {
            var unused = CommitMarks.of(first).markByName("mail", "Mail.queue", null);
        }
        guard.forget(SCOPE, KEY);
        assertThat(run(fresh -> {
                            CommitMarks.of(fresh)
                                    .markByName("mail", "Mail.queue", null)
                                    .run();
                            return "sent";
                        })
                        .recorded())
                .isTrue();
    }

    @Test
    void aMarkThatCannotBeFinishedIsTakenBack() {
        try (Reservation first = reserve()) {
            store.failOnly("complete");
            assertThatThrownBy(() -> CommitMarks.of(first).markByName("mail", "Mail.queue", null))
                    .isInstanceOf(StoreUnavailableException.class);
            store.recover();
        }

        assertThat(CommitMarks.of(reserve()).markByName("mail", "Mail.queue", null))
                .isNotNull();
    }

    @Test
    void aMarkThatWasLeftHalfWrittenHoldsUpTheNextAttemptForALeaseOnly() {
        try (Reservation first = reserve()) {
            store.failOnly("complete", "fail", "failAll");
            assertThatThrownBy(() -> CommitMarks.of(first).markByName("mail", "Mail.queue", null))
                    .isInstanceOf(StoreUnavailableException.class);
            store.recover();
        }
        CommitMarks second = CommitMarks.of(reserve());
        assertThatThrownBy(() -> second.markByName("mail", "Mail.queue", null))
                .isInstanceOf(StoreUnavailableException.class)
                .hasMessageContaining("Another attempt is marking its own");
        time.pass(guard.lease());
        assertThat(second.markByName("mail", "Mail.queue", null)).isNotNull();
    }

    @Test
    void aMarkThatCannotBeTakenBackIsLogged() {
        Runnable takeBack = CommitMarks.of(reserve()).mark("", "Orders.save", null);
        store.goDown();
        takeBack.run();
        assertThat(logged("may still count as committed")).isTrue();
    }

    @Test
    void aThreadIsWatchedOnlyWhileItRunsTheOperation() {
        run(reservation -> {
            assertThat(watched).map(CommitMarks::reservation).containsExactly(reservation);
            return "done";
        });
        assertThat(watched).isEmpty();
    }

    @Test
    void aGuardThatWasJoinedByHandHasNothingWatched() {
        guard = guard.using(open());
        assertThat(run(reservation -> "watched " + watched.size()).value()).isEqualTo("watched 0");
    }

    @Test
    void marksTellHowTheKeyWasClaimed() {
        assertThat(marksOf("outside"))
                .returns(false, CommitMarks::isJoined)
                .returns(false, CommitMarks::isClaimedInTransaction);
        open();
        assertThat(marksOf("joined"))
                .returns(true, CommitMarks::isJoined)
                .returns(true, CommitMarks::isClaimedInTransaction);
        joinable = false;
        assertThat(marksOf("beside"))
                .returns(false, CommitMarks::isJoined)
                .returns(true, CommitMarks::isClaimedInTransaction);
    }

    @Test
    void marksTellOfTheInnermostStepOfTheirOwnAttempt() {
        CommitMarks own = marksOf("own");
        CommitMarks other = marksOf("other");
        List<String> seen = new ArrayList<>();
        own.reservation().step("outer", TEXT, key -> {
            own.reservation().step("inner", TEXT, inner -> "" + seen.add(own.currentStep()));
            return other.reservation().step("foreign", TEXT, foreign -> "" + seen.add(own.currentStep()));
        });
        assertThat(seen).containsExactly("inner", "outer");
        assertThat(own.currentStep()).isEmpty();
        assertThat(own.steps()).containsExactly("inner", "outer");
        assertThat(own.isRunning()).isTrue();
        own.reservation().close();
        assertThat(own.isRunning()).isFalse();
    }

    @Test
    void theVersionChangesWithEachWriteToTheRecord() {
        CommitMarks marks = CommitMarks.of(reserve());
        long claimed = marks.version();
        time.pass(ofSeconds(1));
        assertThat(marks.version()).isEqualTo(claimed);
        time.pass(ofSeconds(4));
        long renewed = marks.version();
        marks.reservation().stepIn(open(), "order", TEXT, key -> "order");
        assertThat(List.of(claimed, renewed, marks.version())).doesNotHaveDuplicates();
    }

    @Test
    void onlyATransactionOnTheAttemptsOwnDatabaseIsJoined() {
        class Tenant extends MapStore implements Location {}
        CommitMarks marks = marksOf("own");
        CommitMarks tenants =
                CommitMarks.of(((Outcome.Started) guard.using(new Tenant()).begin(SCOPE, KEY, PAYLOAD)).reservation());
        assertThat(marks.joinedStore()).isEmpty();
        open();
        assertThat(marks.joinedStore()).containsSame(current);
        assertThat(tenants.joinedStore()).isEmpty();
    }

    @Test
    void anAttemptWhoseTransactionRolledBackLetsNoOtherCommitForIt() {
        joinable = false;
        open();
        Reservation reservation = reserve();
        guard.complete(reservation, TEXT, "undone");
        current.rollBack();
        assertThatIllegalStateException()
                .isThrownBy(() -> CommitMarks.of(reservation).mark("", "Audit.log", null));
    }

    private CommitMarks marksOf(String key) {
        return CommitMarks.of(((Outcome.Started) guard.begin(SCOPE, IdempotencyKey.of(key), PAYLOAD)).reservation());
    }
}
