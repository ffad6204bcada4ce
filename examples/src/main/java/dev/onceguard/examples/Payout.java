package dev.onceguard.examples;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.PayloadMismatchException;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;

/** Claims and completes a key by hand. */
final class Payout {

    private final IdempotencyGuard guard;
    private final Payments payments;

    Payout(IdempotencyGuard guard, Payments payments) {
        this.guard = guard;
        this.payments = payments;
    }

    String send(IdempotencyScope scope, IdempotencyKey key, String amount) {
        Outcome outcome = guard.begin(scope, key, PayloadFingerprint.of(amount));
        if (outcome instanceof Outcome.Started started) {
            try (Reservation reservation = started.reservation()) {
                String receipt = payments.charge(reservation.downstreamKey("payout"), amount);
                guard.complete(reservation, ResultCodec.string(), receipt);
                return receipt;
            }
        }
        if (outcome instanceof Outcome.Replay replay) {
            return replay.value(ResultCodec.string());
        }
        if (outcome instanceof Outcome.InProgress busy) {
            throw new OperationInProgressException(busy.retryAfter(), busy.age());
        }
        throw new PayloadMismatchException();
    }
}
