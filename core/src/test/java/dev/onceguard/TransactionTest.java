package dev.onceguard;

import static dev.onceguard.IdempotencyEvent.Kind.EXECUTED;
import static dev.onceguard.IdempotencyEvent.Kind.FAILED;
import static dev.onceguard.IdempotencyEvent.Kind.LOST;
import static dev.onceguard.IdempotencyEvent.Kind.STORE_UNAVAILABLE;
import static java.time.Duration.ZERO;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.store.Ownership;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** What the guard sends to a store that has joined a transaction. The JDBC store's tests have real transactions. */
class TransactionTest extends GuardFixture {

    private class Joined extends FaultyStore {
        Joined() {
            super(map);
        }

        @Override
        public boolean joinsTransaction() {
            return true;
        }
    }

    private final Joined committing = new Joined();
    private final Joined rollingBack = new Joined() {
        @Override
        public boolean complete(Ownership owner, byte[] result) {
            return true;
        }
    };

    @Test
    void valueGivenToCompleteInIsWhatReplays() {
        Run<String> first = run(r -> r.completeIn(committing, TEXT, "order") + " and more");

        assertThat(first.recorded()).isTrue();
        assertThat(kinds()).containsExactly(EXECUTED);
        assertThat(retry().value()).isEqualTo("order");
        assertThat(store.count("complete")).isZero();
    }

    @Test
    void runThatReturnsAfterARollbackIsNotRecordedAndFreesItsKey() {
        assertThat(run(r -> r.completeIn(rollingBack, TEXT, "order")).recorded())
                .isFalse();

        assertThat(kinds()).containsExactly(FAILED);
        assertThat(retry().value()).isEqualTo("attempt 2");
    }

    @Test
    void failingABatchFreesEveryKeyWhoseTransactionRolledBack() {
        List<Reservation> batch = reserve(3);
        batch.subList(0, 2).forEach(each -> each.completeIn(rollingBack, TEXT, "undone"));

        guard.failAll(batch);

        assertThat(kinds()).containsExactly(FAILED, FAILED, FAILED);
    }

    @Test
    void closingFreesTheKeyAfterARollbackAndNotAfterACommit() {
        try (Reservation first = reserve()) {
            first.completeIn(rollingBack, TEXT, "undone");
        }
        try (Reservation second = reserve()) {
            second.completeIn(rollingBack, TEXT, "undone");
            second.completeIn(committing, TEXT, "order");
        }

        assertThat(kinds()).containsExactly(FAILED, EXECUTED);
        assertThat(retry().value()).isEqualTo("order");
    }

    @Test
    void transactionThatIsRetriedAfterItDidCommitIsRefused() {
        try (Reservation reservation = reserve()) {
            reservation.completeIn(committing, TEXT, "order");

            assertThatThrownBy(() -> reservation.completeIn(committing, TEXT, "second order"))
                    .isInstanceOf(ReservationLostException.class);
        }

        assertThat(kinds()).containsExactly(EXECUTED);
        assertThat(retry().value()).isEqualTo("order");
    }

    @Test
    void staleOwnerCannotCompleteInATransaction() {
        configure(settings -> settings.maxRunTime(ZERO));

        assertThatThrownBy(() -> run(stale -> {
                    map.advance(ofSeconds(31));
                    retry();
                    return stale.completeIn(committing, TEXT, "stale");
                }))
                .isInstanceOf(ReservationLostException.class);

        assertThat(kinds()).containsExactly(EXECUTED, LOST);
        assertThat(retry().value()).isEqualTo("attempt 2");
    }

    @Test
    void completeInStopsRenewal() {
        try (Reservation reservation = reserve()) {
            time.pass(ofSeconds(5));
            reservation.completeIn(rollingBack, TEXT, "order");
            time.pass(ofSeconds(20));

            assertThat(store.count("renew")).isEqualTo(1);
        }
    }

    @Test
    void completeInRefusesAStoreOutsideATransactionAndAnEndedReservation() {
        Reservation reservation = reserve();

        assertThatIllegalArgumentException().isThrownBy(() -> reservation.completeIn(store, TEXT, "order"));
        reservation.close();
        assertThatIllegalStateException().isThrownBy(() -> reservation.completeIn(committing, TEXT, "order"));
    }

    @Test
    void joinedGuardThrowsAFailureToRecordAndUndoesTheWrites() {
        guard = guard.using(committing);
        committing.failOnly("complete");

        assertThatThrownBy(this::retry)
                .isInstanceOf(StoreUnavailableException.class)
                .hasMessageContaining("a retry is safe");

        assertThat(committing.calls).containsExactly("claim", "complete", "fail");
        assertThat(kinds()).containsExactly(STORE_UNAVAILABLE);
    }

    @Test
    void joinedGuardDoesNothingInTheBackground() {
        guard = guard.using(committing);

        assertThatIllegalStateException()
                .isThrownBy(
                        () -> guard.runAsync(SCOPE, KEY, PAYLOAD, TEXT, r -> CompletableFuture.completedFuture("")));
        assertThatIllegalStateException().isThrownBy(() -> guard.purgeEvery(ofSeconds(1)));
        run(r -> {
            assertThatIllegalStateException().isThrownBy(() -> r.step("a", TEXT, key -> key));
            assertThatIllegalStateException().isThrownBy(() -> r.completeIn(committing, TEXT, ""));
            time.pass(ofSeconds(20));
            return "order";
        });

        assertThat(committing.calls).containsExactly("claim", "complete");
    }
}
