package dev.onceguard.messaging;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import com.rabbitmq.client.DeliverCallback;
import com.rabbitmq.client.Delivery;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.message.MessageDeduplicator;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;

final class RabbitQueue implements TestQueue<Delivery> {

    private static final String PROBE = "probe";

    final Connection connection;
    final Channel admin;
    private final String name;
    private final Semaphore probes = new Semaphore(0);

    RabbitQueue(int port, String name, Map<String, Object> arguments) throws Exception {
        ConnectionFactory factory = new ConnectionFactory();
        factory.setHost("127.0.0.1");
        factory.setPort(port);
        factory.setAutomaticRecoveryEnabled(false);
        this.name = name;
        connection = factory.newConnection();
        admin = connection.createChannel();
        admin.confirmSelect();
        admin.queueDeclare(name, true, false, false, arguments);
    }

    @Override
    public void send(List<String> ids, String body) throws Exception {
        for (String id : ids) {
            AMQP.BasicProperties properties = new AMQP.BasicProperties.Builder()
                    .messageId(id.isEmpty() ? null : id)
                    .build();
            admin.basicPublish("", name, properties, body.getBytes(UTF_8));
        }
        admin.waitForConfirmsOrDie(60_000);
    }

    @Override
    public AutoCloseable consume(
            MessageProcessor<Delivery> processor, RejectionHandler<Delivery> rejections, Duration patience)
            throws Exception {
        Channel channel = connection.createChannel();
        DeliverCallback callback = RabbitDeliverCallback.builder(channel, processor)
                .onRejected(rejections)
                .patience(patience)
                .failurePause(FAILURE_PAUSE)
                .build();
        channel.basicQos(1);
        channel.basicConsume(
                name,
                false,
                (tag, delivery) -> {
                    if (PROBE.equals(id(delivery))) {
                        channel.basicAck(delivery.getEnvelope().getDeliveryTag(), false);
                        probes.release();
                    } else {
                        callback.handle(tag, delivery);
                    }
                },
                tag -> {});
        return channel::abort;
    }

    /** AMQP does not count unacknowledged messages, but a sole consumer that prefetches one gets the probe only if it has none. */
    @Override
    public void awaitEmpty() throws Exception {
        TestQueue.await("a sole consumer", () -> admin.consumerCount(name) == 1);
        do {
            send(List.of(PROBE), "");
            TestQueue.await("the probe", probes::tryAcquire);
        } while (admin.messageCount(name) > 0);
    }

    @Override
    public MessageDeduplicator.Builder<Delivery> deduplicator(IdempotencyGuard guard, String consumer) {
        return RabbitDeliverCallback.deduplicator(guard, consumer);
    }

    @Override
    public String id(Delivery delivery) {
        return delivery.getProperties().getMessageId();
    }

    @Override
    public byte[] body(Delivery delivery) {
        return delivery.getBody();
    }

    @Override
    public boolean redelivered(Delivery delivery) {
        return delivery.getEnvelope().isRedeliver();
    }

    @Override
    public String[] arguments(String databaseUrl) {
        return new String[] {"rabbit", "" + connection.getPort(), name, databaseUrl};
    }

    @Override
    public void close() {
        connection.abort();
    }
}
