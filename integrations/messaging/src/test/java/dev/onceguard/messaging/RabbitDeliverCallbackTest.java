package dev.onceguard.messaging;

import static dev.onceguard.message.Disposition.HANDLED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Delivery;
import com.rabbitmq.client.Envelope;
import dev.onceguard.testservers.RabbitMq;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class RabbitDeliverCallbackTest extends QueueContract<Delivery> {

    private static RabbitMq broker;

    @BeforeAll
    static void startRabbit() {
        broker = RabbitMq.start();
    }

    @AfterAll
    static void stopRabbit() {
        if (broker != null) {
            broker.close();
        }
    }

    @Override
    TestQueue<Delivery> createQueue() throws Exception {
        return new RabbitQueue(broker.port(), name, Map.of());
    }

    @Test
    void eachMessageIsBilledOnceThoughAConsumerIsKilledBeforeItAcknowledges() throws Exception {
        killOneOfTwoConsumers();
    }

    @Test
    void theExampleBillsOnceAndDeadLettersConflictsAndMessagesWithoutAnId() throws Exception {
        Billing billing = billing();
        RabbitQueue orders = new RabbitQueue(
                broker.port(),
                "orders",
                Map.of("x-queue-type", "quorum", "x-dead-letter-exchange", "", "x-dead-letter-routing-key", name));
        closing(orders::close);
        orders.send(List.of("m1", "m1", "m2"), "first");
        orders.send(List.of("m1", ""), "second");
        new QueueExamples(billing.jdbi, billing.store, billing.guard).rabbit(orders.connection.createChannel());
        consume(dead -> {
            events.add(queue.id(dead) + " " + dead.getProperties().getHeaders().get("x-first-death-reason"));
            return HANDLED;
        });
        TestQueue.await("two dead letters", () -> events.size() >= 2);
        assertThat(events).containsExactly("m1 rejected", "null rejected");
        assertThat(billing.rows()).isEqualTo(2);
    }

    @Test
    void aChannelThatClosesMeanwhileIsNoErrorAndItsPrefetchedMessagesAreLeftAlone() throws Exception {
        Channel channel = ((RabbitQueue) queue).connection.createChannel();
        RabbitDeliverCallback callback = RabbitDeliverCallback.builder(channel, delivery -> {
                    events.add("processed");
                    channel.abort();
                    return HANDLED;
                })
                .rejectToDeadLetterExchange()
                .build();
        Delivery delivery = new Delivery(new Envelope(1, false, "", name), new AMQP.BasicProperties(), new byte[0]);
        assertThatCode(() -> callback.handle("consumer", delivery)).doesNotThrowAnyException();
        callback.handle("consumer", delivery);
        assertThat(events).containsExactly("processed");
    }

    @Test
    void exactlyOneRouteForRejectedMessagesMustBeChosen() {
        RabbitDeliverCallback.Builder builder =
                RabbitDeliverCallback.builder(((RabbitQueue) queue).admin, delivery -> HANDLED);
        assertThatThrownBy(builder::build).hasMessageContaining("either onRejected() or");
        builder.rejectToDeadLetterExchange().onRejected((delivery, reason) -> {});
        assertThatThrownBy(builder::build).hasMessageContaining("either onRejected() or");
    }
}
