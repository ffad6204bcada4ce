package dev.onceguard.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadMismatchException;
import dev.onceguard.StoredResponse;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class ExamplesTest {

    private static final IdempotencyScope SCOPE = IdempotencyScope.of("client:1", "payout");
    private static final IdempotencyKey KEY = IdempotencyKey.of("k");
    private static final byte[] BODY = "20 EUR".getBytes(UTF_8);

    private final IdempotencyGuard guard = IdempotencyGuard.of(CaffeineIdempotencyStore.create());
    private final AtomicInteger charges = new AtomicInteger();
    private final Payments payments = (key, amount) -> "receipt-" + charges.incrementAndGet();

    @Test
    void quickStartChargesOncePerCustomerAndKey() {
        QuickStart shop = new QuickStart(payments);

        assertThat(shop.pay("customer:1", "k", "20 EUR")).isEqualTo("receipt-1");
        assertThat(shop.pay("customer:1", "k", "20 EUR")).isEqualTo("receipt-1");
        assertThat(shop.pay("customer:2", "k", "20 EUR")).isEqualTo("receipt-2");
    }

    @Test
    void apiReplaysARetryAndRefusesMisuse() {
        PaymentApi api = new PaymentApi(guard, payments);
        StoredResponse first = api.post("client:1", "k", BODY);

        assertThat(first.status()).isEqualTo(201);
        assertThat(api.post("client:1", "\"k\"", BODY)).isEqualTo(first);
        assertThat(api.post("client:1", "k", "99 EUR".getBytes(UTF_8)).status()).isEqualTo(422);
        assertThat(api.post("client:1", null, BODY).status()).isEqualTo(400);
        assertThat(charges).hasValue(1);
    }

    @Test
    void apiTellsAnEarlyRetryWhenToComeBack() {
        List<StoredResponse> early = new ArrayList<>();
        Payments retriedMeanwhile = (key, amount) -> {
            early.add(new PaymentApi(guard, payments).post("client:1", "k", BODY));
            return "receipt";
        };

        new PaymentApi(guard, retriedMeanwhile).post("client:1", "k", BODY);

        assertThat(early.get(0).status()).isEqualTo(409);
        assertThat(early.get(0).headers()).containsKey("Retry-After");
    }

    @Test
    void webhookHandlesAnEventOnceThoughItsBodyChanges() {
        List<String> handled = new ArrayList<>();
        Webhook webhook = new Webhook(guard, handled::add);

        assertThat(webhook.receive("event-1", "delivery 1")).isEqualTo(204);
        assertThat(webhook.receive("event-1", "delivery 2")).isEqualTo(204);
        assertThat(handled).containsExactly("delivery 1");
    }

    @Test
    void formSentTwiceLeadsToOneReceipt() {
        CheckoutForm form = new CheckoutForm(guard, payments);

        assertThat(form.hiddenField()).isNotEqualTo(form.hiddenField());
        assertThat(form.submit("user:1", "k", "20 EUR")).isEqualTo("/receipts/receipt-1");
        assertThat(form.submit("user:1", "k", "20 EUR")).isEqualTo("/receipts/receipt-1");
    }

    @Test
    void payoutThatThrewRunsAgainAndIsThenReplayed() {
        Payout failing = new Payout(guard, (key, amount) -> {
            throw new IllegalStateException("bank down");
        });
        Payout payout = new Payout(guard, payments);

        assertThatThrownBy(() -> failing.send(SCOPE, KEY, "20 EUR")).hasMessage("bank down");
        assertThat(payout.send(SCOPE, KEY, "20 EUR")).isEqualTo("receipt-1");
        assertThat(payout.send(SCOPE, KEY, "20 EUR")).isEqualTo("receipt-1");
        assertThatThrownBy(() -> payout.send(SCOPE, KEY, "99 EUR")).isInstanceOf(PayloadMismatchException.class);
    }
}
