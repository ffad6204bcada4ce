package dev.onceguard.examples;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import java.io.IOException;
import org.jdbi.v3.core.Jdbi;

/** {@link PaidOrders} as it is first written, with the order committed apart from the record. The docs show its report. */
record Checkout(IdempotencyGuard guard, Jdbi jdbi, Provider provider) {

    String place(String customer, String key, long cents) throws IOException {
        return guard.run(
                        IdempotencyScope.of(customer, "place-order"),
                        IdempotencyKey.of(key),
                        PayloadFingerprint.of(Long.toString(cents)),
                        ResultCodec.string(),
                        reservation -> chargeAndSave(reservation, customer, cents))
                .value();
    }

    private String chargeAndSave(Reservation reservation, String customer, long cents) throws IOException {
        String receipt = provider.charge(reservation.downstreamKey("charge"), "card", cents);
        jdbi.useHandle(handle -> handle.execute("INSERT INTO orders VALUES (?, ?, ?)", customer, cents, receipt));
        return receipt;
    }
}
