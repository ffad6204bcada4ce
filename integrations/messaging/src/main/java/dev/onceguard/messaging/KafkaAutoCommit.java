package dev.onceguard.messaging;

import java.lang.reflect.Field;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;

/**
 * Tells whether a consumer may commit by itself. Kafka has no method for that, so this reads the client's private fields.
 * It only saves two seeks per partition and poll, each of which Kafka logs: where the fields are not found, the answer is
 * the safe one.
 */
final class KafkaAutoCommit {

    private KafkaAutoCommit() {}

    static boolean mayBeOn(Consumer<?, ?> consumer) {
        if (!(consumer instanceof KafkaConsumer)) {
            return true;
        }
        try {
            Object holder = read(KafkaConsumer.class, "delegate", consumer);
            if (holder.getClass().getSimpleName().equals("ClassicKafkaConsumer")) {
                holder = read(holder.getClass(), "coordinator", holder);
            }
            return !Boolean.FALSE.equals(read(holder.getClass(), "autoCommitEnabled", holder));
        } catch (ReflectiveOperationException | RuntimeException e) {
            return true;
        }
    }

    private static Object read(Class<?> type, String name, Object holder) throws ReflectiveOperationException {
        Field field = type.getDeclaredField(name);
        field.setAccessible(true);
        return field.get(holder);
    }
}
