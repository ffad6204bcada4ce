package dev.onceguard.messaging;

import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.OffsetAndTimestamp;
import org.apache.kafka.common.TopicPartition;

/**
 * Decides where a group starts in a partition for which it has no offset. By default Kafka starts at whatever is the end
 * when it gets there, and so skips what was sent while the consumer joined, or before it noticed a new partition.
 */
final class KafkaStart {

    private static final long CLOCK_SKEW_MILLIS = Duration.ofMinutes(1).toMillis();

    private final Consumer<?, ?> consumer;
    private final Map<String, Long> readingSince = new HashMap<>();

    KafkaStart(Consumer<?, ?> consumer) {
        this.consumer = consumer;
    }

    void noteTopics() {
        Set<String> topics = new HashSet<>(consumer.subscription());
        consumer.assignment().forEach(partition -> topics.add(partition.topic()));
        readingSince.keySet().retainAll(topics);
        long now = System.currentTimeMillis();
        topics.forEach(topic -> readingSince.putIfAbsent(topic, now));
    }

    /** Returns each position, or else the offset of an earlier record that was sent while its topic was being read. */
    Map<TopicPartition, Long> of(Map<TopicPartition, Long> positions) {
        Map<TopicPartition, Long> times = new HashMap<>();
        positions.forEach((partition, position) -> {
            Long since = readingSince.get(partition.topic());
            if (position > 0 && since != null) {
                times.put(partition, since);
            }
        });
        Map<TopicPartition, Long> starts = new HashMap<>(positions);
        firstRecordsSince(times).forEach((partition, first) -> {
            // One old record with a date in the future must not bring back all the history behind it.
            if (first != null && first.timestamp() <= System.currentTimeMillis() + CLOCK_SKEW_MILLIS) {
                starts.merge(partition, first.offset(), Math::min);
            }
        });
        return starts;
    }

    private Map<TopicPartition, OffsetAndTimestamp> firstRecordsSince(Map<TopicPartition, Long> times) {
        try {
            return times.isEmpty() ? Map.of() : consumer.offsetsForTimes(times);
        } catch (UnsupportedOperationException e) {
            // Kafka's MockConsumer, in a user's tests.
            return Map.of();
        }
    }
}
