package dev.onceguard.shop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.Reservation;
import dev.onceguard.spring.CurrentReservation;
import dev.onceguard.testkit.TestGuard;
import org.junit.jupiter.api.Test;

/** A unit test, with no Spring context. */
class PaymentsTest {

    private final TestGuard guard = TestGuard.create();
    private final FakeProvider provider = new FakeProvider();
    private final Payments payments = new Payments(provider);

    @Test
    void aRetryIsNotChargedAgainButAnotherOrderIs() throws Exception {
        Reservation first = guard.reservation();
        CurrentReservation.callWith(first, () -> payments.charge(450));
        CurrentReservation.callWith(guard.retry(first), () -> payments.charge(450));
        assertThat(provider.charges).hasSize(1);

        CurrentReservation.callWith(guard.reservation(), () -> payments.charge(450));
        assertThat(provider.charges).hasSize(2);
    }

    @Test
    void theReservationIsGoneAfterAFailure() {
        assertThatThrownBy(() -> CurrentReservation.callWith(guard.reservation(), () -> {
                    throw new IllegalStateException("declined");
                }))
                .hasMessage("declined");
        assertThat(CurrentReservation.get()).isEmpty();
    }
}
