package dev.onceguard.examples;

import static dev.onceguard.examples.LoopbackProvider.DECLINED_CARD;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.Run;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.io.IOException;
import java.util.List;
import org.jdbi.v3.core.Jdbi;
import org.jdbi.v3.core.JdbiException;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class PaidOrdersTest {

    @AutoClose
    private final TestDatabase database = Database.H2.create();

    @AutoClose
    private final LoopbackProvider provider = new LoopbackProvider();

    private final Jdbi jdbi = Jdbi.create(database.pool());
    private final PaidOrders orders;

    PaidOrdersTest() throws IOException {
        database.execute("CREATE TABLE orders (customer VARCHAR(40), cents BIGINT, receipt VARCHAR(40))");
        JdbcIdempotencyStore store = JdbcIdempotencyStore.create(jdbi);
        store.migrate();
        orders = new PaidOrders(IdempotencyGuard.of(store), store, jdbi, new ProviderClient(provider.uri()));
    }

    @Test
    void eachKeyChargesOnceAndWritesOneOrder() throws IOException {
        assertThat(place("a", "card").value()).isEqualTo("receipt-1");
        assertThat(place("a", "card").value()).isEqualTo("receipt-1");
        assertThat(place("b", "card").value()).isEqualTo("receipt-2");

        assertThat(provider.requests()).isEqualTo(2);
        assertThat(savedReceipts()).containsExactly("receipt-1", "receipt-2");
    }

    @Test
    void declinedCardReplaysAsDeclined() throws IOException {
        assertThat(place("a", DECLINED_CARD).value()).isEqualTo(Provider.DECLINED);

        Run<String> retry = place("a", DECLINED_CARD);

        assertThat(retry.value()).isEqualTo(Provider.DECLINED);
        assertThat(retry.replayed()).isTrue();
        assertThat(provider.requests()).isEqualTo(1);
        assertThat(savedReceipts()).isEmpty();
    }

    @Test
    void providerRecognisesTheRetryOfAChargeWhoseReplyWasLost() throws IOException {
        provider.loseNextReply();
        assertThatThrownBy(() -> place("a", "card")).hasMessage("The provider answered 504");

        place("a", "card");

        assertThat(provider.requests()).isEqualTo(2);
        assertThat(provider.charges()).isEqualTo(1);
        assertThat(savedReceipts()).containsExactly("receipt-1");
    }

    @Test
    void retryAfterAFailedInsertDoesNotCallTheProviderAgain() throws IOException {
        database.execute("ALTER TABLE orders RENAME TO hidden");
        assertThatThrownBy(() -> place("a", "card")).isInstanceOf(JdbiException.class);
        assertThat(provider.requests()).isEqualTo(1);
        database.execute("ALTER TABLE hidden RENAME TO orders");

        place("a", "card");

        assertThat(provider.requests()).isEqualTo(1);
        assertThat(savedReceipts()).containsExactly("receipt-1");
    }

    private Run<String> place(String key, String card) throws IOException {
        return orders.place("customer:1", key, card, 2000);
    }

    private List<String> savedReceipts() {
        return jdbi.withHandle(handle -> handle.select("SELECT receipt FROM orders ORDER BY receipt")
                .mapTo(String.class)
                .list());
    }
}
