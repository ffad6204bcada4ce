package dev.onceguard.reactive;

import static dev.onceguard.reactive.ReactiveApp.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.ResultUnavailableException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;

class MonoRecoveryPointsTest extends OnReactiveApp {

    private final Checkout.Provider provider = ReactiveApp.bean(Checkout.Provider.class);
    private final Checkout.Payments payments = ReactiveApp.bean(Checkout.Payments.class);
    private final Checkout.Orders orders = ReactiveApp.bean(Checkout.Orders.class);

    MonoRecoveryPointsTest() {
        provider.keys.clear();
        provider.reply = Mono.empty();
    }

    /** Returns what fires while the provider is still working on a charge. */
    private Mono<Long> slowProvider() {
        CompletableFuture<Long> called = new CompletableFuture<>();
        provider.reply = Mono.fromRunnable(() -> called.complete(0L)).then(Mono.delay(Duration.ofMillis(200)));
        return Mono.fromFuture(called.copy());
    }

    @Test
    void anOrderIsChargedAndSavedOnce() {
        Mono<String> call = ReactiveApp.bean(Checkout.class).place(new Checkout.Order(key, "ann", 450));

        assertThat(get(call)).isEqualTo("charge-1-of-450").isEqualTo(get(call));
        assertThat(rows(key)).isOne();
    }

    @Test
    void aRetrySkipsThePointsThatAreDone() {
        Mono<String> call = desk.guarded(
                key,
                () -> payments.charge(450)
                        .flatMap(charge -> orders.save(key, charge))
                        .flatMap(charge -> run() == 1 ? failure() : Mono.just(charge)));

        assertThat(get(call.retry(1))).isEqualTo("charge-1-of-450");
        assertThat(provider.keys).hasSize(1);
        assertThat(rows(key)).isOne();
    }

    @Test
    void twoSubscriptionsAreTwoStepsAndBothAreSkipped() {
        Mono<String> save = orders.save(key, "saved");
        Mono<String> call =
                desk.guarded(key, () -> save.then(save).flatMap(saved -> run() == 1 ? failure() : Mono.just(saved)));

        assertThat(get(call.retry(1))).isEqualTo("saved");
        assertThat(rows(key)).isEqualTo(2);
    }

    @Test
    void aPointWhoseCommitIsInDoubtIsNotRepeated() {
        Mono<String> call = desk.guarded(key, () -> orders.save(key, "saved"));
        ReactiveApp.PROXY.dropReplyTo("COMMIT");

        assertThatThrownBy(() -> get(call.retry(1))).isInstanceOf(ResultUnavailableException.class);
        assertThat(rows(key)).isOne();
    }

    @Test
    void aPointThatIsRetriedAfterATimeoutRunsOnce() {
        Mono<Long> timeout = slowProvider();

        assertThat(get(desk.guarded(key, () -> payments.charge(450).timeout(timeout, payments.charge(450)))))
                .isEqualTo("charge-1-of-450");
        assertThat(provider.keys).hasSize(1);
    }

    @Test
    void aCallThatFailsKeepsItsKeyUntilItsPointHasEnded() {
        Mono<Long> timeout = slowProvider();
        Mono<String> call =
                desk.guarded(key, () -> run() == 1 ? payments.charge(450).timeout(timeout) : payments.charge(450));

        assertThat(get(call.retry(1))).isEqualTo("charge-1-of-450");
        assertThat(provider.keys).hasSize(1);
    }

    @Test
    void inACallersTransactionAChargeIsRefusedAndAWriteTakesPart() {
        assertThatThrownBy(() ->
                        get(desk.transactional(key, () -> orders.save(key, "").then(payments.charge(450)))))
                .hasMessageContaining("would not survive a rollback");

        assertThat(get(desk.transactional(key, () -> orders.save(key, "saved"))))
                .isEqualTo("saved");
        assertThat(provider.keys).isEmpty();
        assertThat(rows(key)).isOne();
    }

    @Test
    void aBlockingCallHasItsMonoPointsToo() {
        Supplier<String> body = () -> payments.charge(450)
                .flatMap(charge -> run() == 1 ? failure() : Mono.just(charge))
                .block();

        assertThatThrownBy(() -> desk.blocking(key, body)).isInstanceOf(ArithmeticException.class);
        assertThat(desk.blocking(key, body)).isEqualTo("charge-1-of-450");
    }

    @Test
    void aBlockingPointIsRefusedOnAnEventLoop() {
        assertThatThrownBy(() -> get(desk.guarded(key, () -> Mono.just(payments.chargeAndBlock(450)))))
                .hasMessageContaining("Let it return a Mono");
    }

    @Test
    void outsideAGuardedCallAPointJustRuns() {
        Mono<String> save = orders.save(key, "saved");

        assertThat(get(save.then(save))).isEqualTo("saved");
        assertThat(rows(key)).isEqualTo(2);
    }
}
