package dev.onceguard.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.message.Disposition;
import dev.onceguard.message.MessageDeduplicator;
import java.util.List;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;

/** Writes one invoice per order, however often its message arrives. */
final class Invoicing {

    record OrderPlaced(String id, String cents) {}

    private final Jdbi jdbi;
    private final JdbcIdempotencyStore store;
    private final MessageDeduplicator<OrderPlaced> dedup;

    Invoicing(IdempotencyGuard guard, JdbcIdempotencyStore store, Jdbi jdbi) {
        this.jdbi = jdbi;
        this.store = store;
        dedup = MessageDeduplicator.<OrderPlaced>builder(guard, "invoicing")
                .id(OrderPlaced::id)
                .payload(order -> order.cents().getBytes(UTF_8))
                .build();
    }

    Disposition one(OrderPlaced order) {
        return jdbi.inTransaction(h -> {
            var joined = dedup.using(store.joining(h.getConnection()));
            return joined.handle(order, (m, reservation) -> invoice(h, List.of(m)));
        });
    }

    List<Disposition> many(List<OrderPlaced> orders) {
        return jdbi.inTransaction(h -> {
            var joined = dedup.using(store.joining(h.getConnection()));
            return joined.handleAll(orders, fresh -> invoice(h, fresh), (m, e) -> e instanceof NumberFormatException);
        });
    }

    private static void invoice(Handle handle, List<OrderPlaced> orders) {
        for (OrderPlaced order : orders) {
            handle.execute("INSERT INTO invoices VALUES (?, ?)", order.id(), Long.parseLong(order.cents()));
        }
    }
}
