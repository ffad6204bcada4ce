package dev.onceguard.examples;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import java.io.IOException;
import org.jdbi.v3.core.Jdbi;

/** Charges a card at an outside provider, then writes the order: one charge and one row, wherever it crashes. */
final class PaidOrders {

    private final Jdbi jdbi;
    private final JdbcIdempotencyStore store;
    private final IdempotencyGuard guard;
    private final Provider provider;

    PaidOrders(IdempotencyGuard guard, JdbcIdempotencyStore store, Jdbi jdbi, Provider provider) {
        this.jdbi = jdbi;
        this.store = store;
        this.guard = guard;
        this.provider = provider;
    }

    Run<String> place(String customer, String key, String card, long cents) throws IOException {
        return guard.run(
                IdempotencyScope.of(customer, "place-order"),
                IdempotencyKey.of(key),
                PayloadFingerprint.of(card, Long.toString(cents)),
                ResultCodec.string(),
                reservation -> chargeAndSave(reservation, customer, card, cents));
    }

    private String chargeAndSave(Reservation reservation, String customer, String card, long cents) throws IOException {
        String receipt = reservation.step("charge", ResultCodec.string(), key -> provider.charge(key, card, cents));
        if (receipt.equals(Provider.DECLINED)) {
            return receipt; // a value, so retries are declined too
        }
        return jdbi.inTransaction(handle -> {
            handle.execute("INSERT INTO orders (customer, cents, receipt) VALUES (?, ?, ?)", customer, cents, receipt);
            return reservation.completeIn(store.joining(handle.getConnection()), ResultCodec.string(), receipt);
        });
    }
}
