package dev.onceguard.messaging;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.LongSupplier;
import org.apache.kafka.common.TopicPartition;

/** How long each partition that has stopped at a record waits before it is polled again. */
final class KafkaRetries {

    private static final Duration LIMIT = Duration.ofDays(1);

    private record Retry(long offset, long delayNanos, long dueNanos) {}

    private final long firstDelayNanos;
    private final long maxDelayNanos;
    private final LongSupplier nanoTime;
    private final Map<TopicPartition, Retry> retries = new HashMap<>();

    KafkaRetries(Duration firstDelay, Duration maxDelay, LongSupplier nanoTime) {
        if (firstDelay.toMillis() < 1 || firstDelay.compareTo(maxDelay) > 0 || maxDelay.compareTo(LIMIT) > 0) {
            throw new IllegalArgumentException(
                    "Delays must be from 1 ms to 1 day, the shorter first, but are " + firstDelay + " and " + maxDelay);
        }
        this.firstDelayNanos = firstDelay.toNanos();
        this.maxDelayNanos = maxDelay.toNanos();
        this.nanoTime = nanoTime;
    }

    void stoppedAt(TopicPartition partition, long offset) {
        Retry last = retries.get(partition);
        long delay = last != null && last.offset() == offset
                ? Math.min(2 * last.delayNanos(), maxDelayNanos)
                : firstDelayNanos;
        retries.put(partition, new Retry(offset, delay, nanoTime.getAsLong() + delay));
    }

    /** Returns the time left for each partition that is waiting. */
    Map<TopicPartition, Duration> waits() {
        Map<TopicPartition, Duration> waits = new HashMap<>();
        retries.forEach((partition, retry) -> {
            long left = retry.dueNanos() - nanoTime.getAsLong();
            if (left > 0) {
                // Kafka rounds down to milliseconds, and would spin through the last one.
                waits.put(partition, Duration.ofNanos(left).plusMillis(1));
            }
        });
        return waits;
    }

    void retain(Set<TopicPartition> assigned) {
        retries.keySet().retainAll(assigned);
    }
}
