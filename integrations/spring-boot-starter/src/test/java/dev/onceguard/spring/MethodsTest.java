package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyRecord;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.InvalidKeyException;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadMismatchException;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.store.IdempotencyStore;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.jms.annotation.JmsListener;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.support.Acknowledgment;
import org.springframework.messaging.handler.annotation.Header;

class MethodsTest {

    private static final AtomicInteger RUNS = new AtomicInteger();

    private final CaffeineIdempotencyStore store = CaffeineIdempotencyStore.create();
    private final ApplicationContextRunner node = new ApplicationContextRunner()
            .withConfiguration(AutoConfigurations.of(OnceguardAutoConfiguration.class))
            .withBean(IdempotencyStore.class, () -> store)
            .withPropertyValues("shop.retention=7d");

    record Order(String id, String customer, BigDecimal amount, Instant placedAt) {
        static Order of(String id, String customer, String amount) {
            return new Order(id, customer, new BigDecimal(amount), Instant.parse("2026-01-02T03:04:05.123456789Z"));
        }
    }

    abstract static class Lister<T> {
        @Idempotent(key = "#key", scope = "'shared'")
        List<T> list(String key, T value) {
            RUNS.incrementAndGet();
            return List.of(value);
        }
    }

    static class Payments extends Lister<Order> {
        @Idempotent(key = "#order.id", scope = "#order.customer", name = "charge", retention = "${shop.retention}")
        int charge(Order order) {
            return RUNS.incrementAndGet();
        }

        @Idempotent(key = "#order.id", scope = "#order.customer", keyRequired = false)
        int refund(Order order) {
            return RUNS.incrementAndGet();
        }

        @Idempotent(key = "#p0", scope = "'shared'", fingerprint = "null")
        String text(String key, String answer) {
            RUNS.incrementAndGet();
            return answer;
        }

        @Idempotent(key = "#key", scope = "'shared'")
        void nothing(String key) {
            RUNS.incrementAndGet();
        }

        @Idempotent(key = "#key", scope = "'shared'", fingerprint = "null")
        CompletableFuture<Order> later(String key, CompletableFuture<Order> result) {
            RUNS.incrementAndGet();
            return result;
        }
    }

    static class CallsItself {
        @Autowired
        CallsItself self;

        int payTwice(String id) {
            self.pay(id);
            return self.pay(id);
        }

        @Idempotent(key = "'pay-' + #id + '-1'", scope = "'shared'")
        int pay(String id) {
            return RUNS.incrementAndGet();
        }
    }

    static class Renamed {
        @Idempotent(key = "#order.id", scope = "#order.customer", name = "charge")
        int bill(Order order) {
            return RUNS.incrementAndGet();
        }
    }

    static class Listeners {
        @KafkaListener(topics = "orders")
        @Idempotent(key = "#record.key")
        void kafka(ConsumerRecord<String, String> record, Acknowledgment acknowledgment) {
            if (RUNS.incrementAndGet() == 1 && record.value().equals("later")) {
                acknowledgment.nack(Duration.ZERO);
            } else {
                acknowledgment.acknowledge();
            }
        }

        @JmsListener(destination = "orders")
        @Idempotent(key = "#id")
        void jms(String body, @Header String id, @Header boolean redelivered) {
            RUNS.incrementAndGet();
        }

        @RabbitListener(queues = "orders")
        @Idempotent(key = "#id")
        void rabbit(String body, @Header String id, @Header long deliveryTag) {
            RUNS.incrementAndGet();
        }
    }

    @BeforeEach
    void reset() {
        RUNS.set(0);
    }

    @Test
    void theOperationAndTheCallerArePartOfTheIdentityAndANameOutlivesARename() {
        Order order = Order.of("k1", "ann", "10");
        with(Payments.class, payments -> {
            assertThat(List.of(
                            payments.charge(order),
                            payments.refund(order),
                            payments.charge(Order.of("k1", "bob", "10")),
                            payments.charge(order),
                            payments.refund(order)))
                    .containsExactly(1, 2, 3, 1, 2);
            assertThatThrownBy(() -> payments.charge(Order.of("k1", "ann", "99")))
                    .isInstanceOf(PayloadMismatchException.class);
        });
        with(Renamed.class, renamed -> assertThat(renamed.bill(order)).isOne());

        IdempotencyRecord record = IdempotencyGuard.of(store)
                .find(IdempotencyScope.of("ann", "charge"), IdempotencyKey.of("k1"))
                .orElseThrow();
        assertThat(Duration.between(record.leaseEndsAt(), record.expiresAt())).hasDays(7);
    }

    @Test
    void anAbsentKeyOrCallerNeverBecomesOne() {
        Order keyless = Order.of(null, "ann", "10");
        with(Payments.class, payments -> {
            assertThat(List.of(payments.refund(keyless), payments.refund(keyless)))
                    .containsExactly(1, 2);
            assertThatThrownBy(() -> payments.charge(keyless)).isInstanceOf(InvalidKeyException.class);
            assertThatThrownBy(() -> payments.charge(Order.of("k1", null, "10")))
                    .isInstanceOf(InvalidKeyException.class);
        });
        assertThat(RUNS).hasValue(2);
    }

    @Test
    void voidNullAndGenericResultsReplayOnAnotherNode() {
        Order order = Order.of("k1", "ann", "10.50");
        for (int i = 0; i < 2; i++) {
            boolean first = i == 0;
            with(Payments.class, payments -> {
                payments.nothing("k1");
                assertThat(payments.text("k1", first ? null : "again")).isNull();
                assertThat(payments.text("k2", first ? "null" : "again")).isEqualTo("null");
                assertThat(payments.list("k1", order)).containsExactly(order);
            });
        }
        assertThat(RUNS).hasValue(4);
    }

    @Test
    void aFutureKeepsItsKeyUntilItEndsAndOnlyASuccessReplays() {
        Order order = Order.of("k1", "ann", "10");
        with(Payments.class, payments -> {
            CompletableFuture<Order> work = new CompletableFuture<>();
            CompletableFuture<Order> first = payments.later("k1", work);
            assertThatThrownBy(payments.later("k1", null)::join).hasCauseInstanceOf(OperationInProgressException.class);

            work.completeExceptionally(new IOException());
            assertThatThrownBy(first::join).hasCauseInstanceOf(IOException.class);

            assertThat(payments.later("k1", CompletableFuture.completedFuture(order)))
                    .isCompletedWithValue(order);
            assertThat(payments.later("k1", null)).isCompletedWithValue(order);
        });
        assertThat(RUNS).hasValue(2);
    }

    @Test
    void aRedeliveryIsADuplicateWhateverItsOffsetAndHeadersAndIsAcknowledged() {
        AtomicInteger acknowledged = new AtomicInteger();
        with(Listeners.class, listeners -> {
            for (int delivery = 0; delivery < 2; delivery++) {
                listeners.kafka(
                        new ConsumerRecord<>("orders", 0, delivery, "m1", "body"), acknowledged::incrementAndGet);
                listeners.jms("body", "m1", delivery > 0);
                listeners.rabbit("body", "m1", delivery);
            }
            assertThatThrownBy(() -> listeners.kafka(new ConsumerRecord<>("orders", 0, 2, "m1", "other"), null))
                    .isInstanceOf(PayloadMismatchException.class);
        });
        assertThat(RUNS).hasValue(3);
        assertThat(acknowledged).hasValue(2);
    }

    @Test
    void aListenerWaitsOutTheLeaseOfAConsumerThatDied() {
        IdempotencyGuard dead = IdempotencyGuard.builder(store)
                .lease(Duration.ofMillis(500))
                .maxRunTime(Duration.ZERO)
                .build();
        with(Listeners.class, listeners -> {
            listeners.jms("body", "m0", false);
            IdempotencyScope scope = IdempotencyScope.of("onceguard.message", "Listeners.jms");
            assertThat(dead.begin(
                            scope,
                            IdempotencyKey.of("m1"),
                            dead.find(scope, IdempotencyKey.of("m0"))
                                    .orElseThrow()
                                    .fingerprint()))
                    .isInstanceOf(Outcome.Started.class);

            listeners.jms("body", "m1", true);
        });
        assertThat(RUNS).hasValue(2);
    }

    @Test
    void aMessageThatIsHandedBackRunsAgain() {
        List<String> calls = new ArrayList<>();
        Acknowledgment acknowledgment = new Acknowledgment() {
            @Override
            public void acknowledge() {
                calls.add("ack");
            }

            @Override
            public void nack(Duration sleep) {
                calls.add("nack");
            }
        };
        with(Listeners.class, listeners -> {
            for (int i = 0; i < 3; i++) {
                listeners.kafka(new ConsumerRecord<>("orders", 0, 0, "m1", "later"), acknowledgment);
            }
        });

        assertThat(calls).containsExactly("nack", "ack", "ack");
        assertThat(RUNS).hasValue(2);
    }

    @Test
    void aBeanThatIsInjectedIntoItselfIsGuardedAndANullIsNoPartOfAKey() {
        node.withAllowCircularReferences(true).withBean(CallsItself.class).run(context -> {
            assertThat(context.getBean(CallsItself.class).payTwice("k1")).isOne();
            assertThatThrownBy(() -> context.getBean(CallsItself.class).pay(null))
                    .isInstanceOf(InvalidKeyException.class);
        });
    }

    @Test
    void twoBeansOfOneClassDoNotShareTheirRecordsUnasked() {
        node.withBean("one", Listeners.class)
                .withBean("other", Listeners.class)
                .run(context -> assertThat(context).getFailure().hasMessageContaining("one and other"));
    }

    private <T> void with(Class<T> type, Consumer<T> test) {
        node.withBean(type).run(context -> test.accept(context.getBean(type)));
    }
}
