package dev.onceguard.spring.internal.messaging.container;

import static java.util.Objects.requireNonNull;

import dev.onceguard.spring.internal.messaging.Pauses;
import dev.onceguard.spring.internal.messaging.Setback;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;
import org.springframework.kafka.listener.AfterRollbackProcessor;
import org.springframework.kafka.listener.ContainerProperties.EOSMode;
import org.springframework.kafka.listener.DefaultAfterRollbackProcessor;
import org.springframework.kafka.listener.MessageListenerContainer;
import org.springframework.util.backoff.FixedBackOff;

/** What {@link KafkaErrors} does, for a container with Kafka transactions, which has this in place of an error handler. */
final class KafkaRollbacks extends DefaultAfterRollbackProcessor<Object, Object> {

    private final DefaultAfterRollbackProcessor<Object, Object> waiting =
            new DefaultAfterRollbackProcessor<>(Pauses.growing());
    private final DefaultAfterRollbackProcessor<Object, Object> skipping = new DefaultAfterRollbackProcessor<>(
            (record, caught) -> KafkaErrors.logSkipped(List.of(record), caught), new FixedBackOff(0, 0));

    KafkaRollbacks() {
        waiting.setClassifications(Map.of(), true);
    }

    /** A container always has one. An application's own differs in its class, its recoverer or its back-off. */
    static boolean isDefault(AfterRollbackProcessor<?, ?> processor) {
        return processor.getClass() == DefaultAfterRollbackProcessor.class
                && settingsOf(processor).equals(settingsOf(new DefaultAfterRollbackProcessor<>()));
    }

    private static List<Object> settingsOf(Object processor) {
        return List.of(
                requireNonNull(Containers.field(processor, "failureTracker", "recoverer"))
                        .getClass(),
                requireNonNull(Containers.field(processor, "failureTracker", "backOff")));
    }

    @Override
    public void process(
            List<ConsumerRecord<Object, Object>> records,
            Consumer<Object, Object> consumer,
            @Nullable MessageListenerContainer container,
            Exception caught,
            boolean oneRecord,
            EOSMode mode) {
        Setback setback = Setback.behind(caught);
        if (setback == null) {
            super.process(records, consumer, container, caught, oneRecord, mode);
        } else if (setback.passes() || oneRecord) {
            (setback.passes() ? waiting : skipping).process(records, consumer, container, caught, oneRecord, mode);
        } else {
            KafkaErrors.logSkipped(records, caught);
        }
    }

    @Override
    public void clearThreadState() {
        super.clearThreadState();
        waiting.clearThreadState();
    }
}
