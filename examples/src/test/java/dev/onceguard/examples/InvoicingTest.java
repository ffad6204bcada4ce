package dev.onceguard.examples;

import static dev.onceguard.message.Disposition.DUPLICATE;
import static dev.onceguard.message.Disposition.HANDLED;
import static dev.onceguard.message.Disposition.INVALID;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.examples.Invoicing.OrderPlaced;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.util.List;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.Test;

class InvoicingTest {

    @Test
    void eachOrderIsInvoicedOnceAndAMalformedOneIsSetAside() {
        try (TestDatabase database = Database.H2.create()) {
            database.execute("CREATE TABLE invoices (order_id VARCHAR(20), cents BIGINT)");
            Jdbi jdbi = Jdbi.create(database.pool());
            JdbcIdempotencyStore store = JdbcIdempotencyStore.create(jdbi);
            store.migrate();
            Invoicing invoicing = new Invoicing(IdempotencyGuard.of(store), store, jdbi);

            assertThat(invoicing.one(new OrderPlaced("o1", "100"))).isEqualTo(HANDLED);
            assertThat(invoicing.many(List.of(
                            new OrderPlaced("o1", "100"), new OrderPlaced("o2", "20"), new OrderPlaced("o3", "three"))))
                    .containsExactly(DUPLICATE, HANDLED, INVALID);

            assertThat(database.queryLong("SELECT SUM(cents) FROM invoices")).isEqualTo(120);
        }
    }
}
