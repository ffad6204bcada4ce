package dev.onceguard.examples;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import java.time.Duration;
import java.util.UUID;

/** A form that charges once, however often its button is clicked. */
final class CheckoutForm {

    private final IdempotencyGuard guard;
    private final Payments payments;

    CheckoutForm(IdempotencyGuard shared, Payments payments) {
        this.guard = shared.toBuilder().waitForResult(Duration.ofSeconds(10)).build();
        this.payments = payments;
    }

    String hiddenField() {
        return "<input type='hidden' name='key' value='" + UUID.randomUUID() + "'>";
    }

    String submit(String user, String key, String amount) {
        Run<String> page = guard.run(
                IdempotencyScope.of(user, "checkout"),
                IdempotencyKey.of(key),
                PayloadFingerprint.of(amount),
                ResultCodec.string(),
                reservation -> "/receipts/" + payments.charge(reservation.downstreamKey("charge"), amount));
        return page.value(); // redirect here
    }
}
