package dev.onceguard.messaging;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.message.Disposition;
import dev.onceguard.message.MessageDeduplicator;
import java.time.Duration;
import java.util.List;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;

/** The consumer of the Kafka page. */
record KafkaBillingExample(Jdbi jdbi, JdbcIdempotencyStore store, Biller biller) {

    interface Biller {
        void bill(Handle handle, List<ConsumerRecord<String, byte[]>> fresh);
    }

    /** Runs until {@code consumer.wakeup()}. */
    void consume(Consumer<String, byte[]> consumer, RejectionHandler<ConsumerRecord<String, byte[]>> deadLetters) {
        KafkaDeduplicator<String, byte[]> kafka = KafkaDeduplicator.of(
                MessageDeduplicator.<ConsumerRecord<String, byte[]>>builder(IdempotencyGuard.of(store), "billing")
                        .id(KafkaDeduplicator.header("message-id"))
                        .payload(ConsumerRecord::value),
                deadLetters);
        KafkaPoller<String, byte[]> poller = KafkaPoller.of(consumer);
        while (true) {
            poller.apply(kafka.handle(poller.poll(Duration.ofSeconds(1)), this::billOnce));
        }
    }

    void onPoll(
            KafkaPoller<String, byte[]> poller,
            KafkaDeduplicator<String, byte[]> kafka,
            ConsumerRecords<String, byte[]> polled) {
        poller.apply(kafka.handle(poller.adopt(polled), this::billOnce));
    }

    private List<Disposition> billOnce(
            MessageDeduplicator<ConsumerRecord<String, byte[]>> messages,
            List<ConsumerRecord<String, byte[]>> records) {
        return jdbi.inTransaction(handle -> messages.using(store.joining(handle.getConnection()))
                .handleAll(
                        records,
                        fresh -> biller.bill(handle, fresh),
                        (record, failure) -> failure instanceof NumberFormatException));
    }
}
