package dev.onceguard.messaging;

import dev.onceguard.testservers.KafkaBroker;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;

/** Bills for a while, then stops between a database commit and its offset commit and waits to be killed. */
final class KafkaDoomedConsumer {

    private KafkaDoomedConsumer() {}

    /** Takes the broker's address, the topic and the database's URL. */
    public static void main(String[] args) {
        Billing billing = new Billing(args[2]);
        AtomicInteger billed = new AtomicInteger();
        Consumer<String, byte[]> consumer = new KafkaConsumer<>(KafkaBroker.consumerSettings(args[0], args[1])) {
            @Override
            public void commitSync(Map<TopicPartition, OffsetAndMetadata> offsets) {
                if (billed.get() >= 1500) {
                    offsets.forEach((partition, next) ->
                            System.out.println("stopped " + partition.partition() + " " + next.offset()));
                    new Semaphore(0).acquireUninterruptibly();
                }
                super.commitSync(offsets);
            }
        };
        consumer.subscribe(List.of(args[1]));
        new KafkaBillingExample(billing.jdbi, billing.store, (handle, fresh) -> {
                    fresh.forEach(record -> Billing.bill(handle, record.key(), "doomed"));
                    billed.addAndGet(fresh.size());
                })
                .consume(consumer, (record, reason) -> System.out.println("rejected " + reason));
    }
}
