package dev.onceguard;

import static dev.onceguard.IdempotencyEvent.Kind.EXECUTED;
import static dev.onceguard.IdempotencyEvent.Kind.FAILED;
import static dev.onceguard.IdempotencyEvent.Kind.IN_PROGRESS;
import static dev.onceguard.IdempotencyEvent.Kind.LOST;
import static dev.onceguard.IdempotencyEvent.Kind.MISMATCH;
import static dev.onceguard.IdempotencyEvent.Kind.REPLAYED;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.Completion;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class ReservationTest extends GuardFixture {

    @Test
    void completedReservationReplaysAndCannotEndAgain() {
        try (Reservation reservation = reserve()) {
            assertThat(begin()).hasToString("InProgress[retry after PT30S]");
            assertThat(guard.begin(SCOPE, KEY, PayloadFingerprint.none())).hasToString("Mismatch");
            assertThat(guard.complete(reservation, TEXT, "a")).isTrue();
            assertThatThrownBy(() -> guard.complete(reservation, TEXT, "b")).isInstanceOf(IllegalStateException.class);
            assertThat(reservation.lost()).isFalse();
        }
        Outcome.Replay replay = (Outcome.Replay) begin();
        assertThat(replay.value(TEXT)).isEqualTo("a");
        assertThat(replay).hasToString("Replay");
        assertThat(store.count("fail")).isZero();
        assertThat(kinds()).containsExactly(IN_PROGRESS, MISMATCH, EXECUTED, REPLAYED);
    }

    @Test
    void failingOrClosingFreesTheKeyOnce() {
        Reservation first = reserve();
        guard.fail(first);
        first.close();
        assertThatThrownBy(() -> guard.complete(first, TEXT, "a")).isInstanceOf(IllegalStateException.class);
        Outcome.Started second = (Outcome.Started) begin();
        assertThat(second).hasToString("Started[attempt 2]");
        second.reservation().close();
        assertThat(kinds()).containsExactly(FAILED, FAILED);
    }

    @Test
    void staleOwnersCannotTouchTheirSuccessor() {
        configure(b -> b.maxRunTime(Duration.ZERO));
        Reservation first = reserve();
        map.advance(ofSeconds(29));
        assertThatThrownBy(() -> retry())
                .isInstanceOfSatisfying(
                        OperationInProgressException.class,
                        busy -> assertThat(busy.retryAfter()).isEqualTo(ofSeconds(1)));
        map.advance(ofSeconds(2));
        Reservation second = reserve();
        map.advance(ofSeconds(30));
        retry();
        assertThatThrownBy(() -> guard.complete(first, TEXT, "stale")).isInstanceOf(ReservationLostException.class);
        second.close();
        assertThat(first.lost()).isTrue();
        assertThat(second.lost()).isTrue();
        assertThat(retry().value()).isEqualTo("attempt 3");
        assertThat(kinds()).containsExactly(IN_PROGRESS, EXECUTED, LOST, LOST, REPLAYED);
    }

    @Test
    void findShowsTheRecordAndForgetWaitsForItsLease() {
        assertThat(guard.find(SCOPE, KEY)).isEmpty();
        assertThat(guard.forget(SCOPE, KEY)).isFalse();
        try (Reservation reservation = reserve()) {
            assertThat(found())
                    .returns(SCOPE, IdempotencyRecord::scope)
                    .returns(KEY, IdempotencyRecord::key)
                    .returns(PAYLOAD, IdempotencyRecord::fingerprint)
                    .returns(Instant.ofEpochSecond(30), IdempotencyRecord::leaseEndsAt)
                    .returns(Instant.ofEpochSecond(86_430), IdempotencyRecord::expiresAt);
            assertThatThrownBy(() -> guard.forget(SCOPE, KEY)).isInstanceOf(OperationInProgressException.class);
        }
        assertThat(guard.forget(SCOPE, KEY)).isTrue();
        assertThat(retry().value()).isEqualTo("attempt 1");
    }

    @Test
    void purgeTakesExpiredRecordsInBatchesUntilInterrupted() {
        for (int i = 0; i < 1001; i++) {
            guard.using(map).runVoid(SCOPE, IdempotencyKey.of("k" + i), PAYLOAD, reservation -> {});
        }
        map.advance(ofHours(24));
        retry();
        Thread.currentThread().interrupt();
        long purged = guard.purgeExpired();
        assertThat(Thread.interrupted()).isTrue();
        assertThat(purged).isEqualTo(500);
        assertThat(guard.purgeExpired()).isEqualTo(501);
        assertThat(store.count("purge")).isEqualTo(3);
        assertThat(map.size()).isEqualTo(1);
    }

    @Test
    void batchFormsOfThePortAnswerInOrderByDefault() {
        Ownership owner = Ownership.of(SCOPE.idOf(KEY), 1, ofSeconds(1), ofSeconds(1));
        Ownership other = Ownership.of(RecordId.of(new byte[32]), 2, ofSeconds(1), ofSeconds(1));
        byte[] bytes = {1};
        List<Claim> claims = List.of(Claim.of(owner, bytes, bytes, bytes));
        assertThat(map.claimAll(claims)).extracting(ClaimResult::attempt).containsExactly(1);
        assertThat(map.renewAll(List.of(owner, other)))
                .containsExactly(IdempotencyStore.Renewal.RENEWED, IdempotencyStore.Renewal.LOST);
        assertThat(map.failAll(List.of(other, owner))).containsExactly(false, true);
        map.claimAll(claims);
        assertThat(map.completeAll(List.of(Completion.of(owner, bytes), Completion.of(other, bytes))))
                .containsExactly(true, false);
    }
}
