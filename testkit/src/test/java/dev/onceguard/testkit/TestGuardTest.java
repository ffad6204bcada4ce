package dev.onceguard.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.PurgeSchedule;
import dev.onceguard.Reservation;
import dev.onceguard.ReservationLostException;
import dev.onceguard.ResultCodec;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class TestGuardTest {

    private final TestGuard test = TestGuard.create();

    @Test
    void aKeyIsForgottenWhenItsRetentionHasPassed() throws Exception {
        Bank.run(test.guard(), reservation -> "first");

        test.advance(Duration.ofHours(23));
        assertThat(Bank.run(test.guard(), reservation -> "second").value()).isEqualTo("first");

        test.advance(Duration.ofHours(1));
        assertThat(Bank.run(test.guard(), reservation -> "third").value()).isEqualTo("third");
    }

    @Test
    void anOperationLosesItsKeyWhenTheLeaseHasPassed() {
        assertThatThrownBy(() -> Bank.run(test.guard(), reservation -> {
                    assertThat(reservation.lost()).isFalse();
                    test.advance(test.guard().lease());
                    assertThat(reservation.lost()).isTrue();
                    return Bank.run(test.guard(), successor -> "attempt " + successor.attempt())
                            .value();
                }))
                .isInstanceOf(ReservationLostException.class);
    }

    @Test
    void waitersDoNotEndTheLeaseOfARunningOperation() throws Exception {
        IdempotencyGuard patient = test.guard().toBuilder()
                .lease(Duration.ofMillis(5))
                .waitForResult(Duration.ofMillis(20))
                .build();

        Bank.run(patient, reservation -> {
            assertThatThrownBy(() -> Bank.run(patient, duplicate -> ""))
                    .isInstanceOf(OperationInProgressException.class);
            return "";
        });
    }

    @Test
    void aScheduledPurgeRunsOnceTheClockHasPassedItsTime() throws Exception {
        Bank.run(test.guard(), reservation -> "first");

        try (PurgeSchedule schedule = test.guard().purgeEvery(Duration.ofDays(1))) {
            test.advance(Duration.ofDays(2));

            await().until(((MapStore) test.guard().store()).records::isEmpty);
        }
    }

    @Test
    void aRetriedReservationHasTheSameStepsAndDownstreamKeys() {
        Reservation first = test.reservation();
        Reservation other = test.reservation();
        String key = first.step("charge", ResultCodec.string(), downstreamKey -> downstreamKey);

        Reservation second = test.retry(first);

        assertThat(second.attempt()).isEqualTo(2);
        assertThat(second.step("charge", ResultCodec.string(), downstreamKey -> "ran again"))
                .isEqualTo(key);
        assertThat(second.downstreamKey("charge")).isEqualTo(key).isNotEqualTo(other.downstreamKey("charge"));
        assertThatIllegalStateException().isThrownBy(() -> test.retry(first));
    }

    @Test
    void theClockDoesNotGoBack() {
        assertThatIllegalArgumentException().isThrownBy(() -> test.advance(Duration.ofSeconds(-1)));
    }
}
