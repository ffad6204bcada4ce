package dev.onceguard.examples;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import dev.onceguard.cache.CaffeineIdempotencyStore;

/** The README's example. */
final class QuickStart {

    private final Payments payments;

    QuickStart(Payments payments) {
        this.payments = payments;
    }

    private final IdempotencyGuard guard = IdempotencyGuard.of(CaffeineIdempotencyStore.create());

    String pay(String customer, String key, String amount) {
        Run<String> run = guard.run(
                IdempotencyScope.of(customer, "pay"),
                IdempotencyKey.of(key),
                PayloadFingerprint.of(amount),
                ResultCodec.string(),
                reservation -> payments.charge(reservation.downstreamKey("charge"), amount));
        return run.value(); // the same receipt for every retry
    }
}
