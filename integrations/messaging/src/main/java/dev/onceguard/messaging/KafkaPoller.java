package dev.onceguard.messaging;

import static java.util.Objects.requireNonNull;

import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.LongSupplier;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RebalanceInProgressException;

/**
 * Polls, seeks and commits for one consumer, and leaves a partition out of the polls while it waits for a retry. Like the
 * consumer, it is for one thread. It never closes the consumer, which must have {@code enable.auto.commit=false}.
 *
 * @param <K> the type of the records' keys
 * @param <V> the type of their values
 */
public final class KafkaPoller<K, V> {

    private static final System.Logger LOG = System.getLogger("dev.onceguard.messaging");
    private static final Duration LIMIT = Duration.ofDays(1);

    private record Retry(long offset, long delayNanos, long dueNanos) {}

    private final Consumer<K, V> consumer;
    private final long firstDelayNanos;
    private final long maxDelayNanos;
    private final LongSupplier nanoTime;
    private final Map<TopicPartition, Retry> retries = new HashMap<>();
    private final Map<TopicPartition, OffsetAndMetadata> unapplied = new HashMap<>();
    private final Map<TopicPartition, OffsetAndMetadata> uncommitted = new HashMap<>();
    private final Set<TopicPartition> pausedHere = new HashSet<>();

    KafkaPoller(Consumer<K, V> consumer, Duration firstDelay, Duration maxDelay, LongSupplier nanoTime) {
        if (firstDelay.toMillis() < 1 || firstDelay.compareTo(maxDelay) > 0 || maxDelay.compareTo(LIMIT) > 0) {
            throw new IllegalArgumentException(
                    "Delays must be from 1 ms to 1 day, the shorter first, but are " + firstDelay + " and " + maxDelay);
        }
        this.consumer = requireNonNull(consumer, "consumer");
        this.firstDelayNanos = firstDelay.toNanos();
        this.maxDelayNanos = maxDelay.toNanos();
        this.nanoTime = nanoTime;
    }

    /** Returns a poller whose delays grow from 100 ms to 30 s. */
    public static <K, V> KafkaPoller<K, V> of(Consumer<K, V> consumer) {
        return of(consumer, Duration.ofMillis(100), Duration.ofSeconds(30));
    }

    /**
     * Returns a poller whose delay doubles each time that a partition stops at the same record.
     *
     * @throws IllegalArgumentException unless the delays are from 1 ms to 1 day, the shorter first
     */
    public static <K, V> KafkaPoller<K, V> of(Consumer<K, V> consumer, Duration firstDelay, Duration maxDelay) {
        return new KafkaPoller<>(consumer, firstDelay, maxDelay, System::nanoTime);
    }

    /**
     * Polls the partitions that are not waiting, and returns early when a wait ends. Records of an earlier poll that was
     * never {@linkplain #apply applied} come again.
     */
    public ConsumerRecords<K, V> poll(Duration timeout) {
        seek(unapplied);
        unapplied.clear();
        // Pauses last for one poll only, so that between polls every pause is the user's and is left alone.
        try {
            ConsumerRecords<K, V> records = consumer.poll(pauseWaiting(timeout));
            records.partitions()
                    .forEach(partition -> records.records(partition).stream()
                            .findFirst()
                            .ifPresent(first -> unapplied.put(partition, KafkaDeduplicator.offsetOf(first))));
            return records;
        } finally {
            forgetRevoked();
            if (!pausedHere.isEmpty()) {
                consumer.resume(Set.copyOf(pausedHere));
                pausedHere.clear();
            }
        }
    }

    /**
     * Seeks and commits for the last poll, even an empty one. A commit that a rebalance refuses is tried again next time,
     * for the partitions that are still this consumer's.
     *
     * @throws org.apache.kafka.common.KafkaException if the commit fails otherwise. Polling may go on and loses nothing.
     */
    public void apply(KafkaProgress progress) {
        seek(progress.seeks());
        unapplied.keySet().removeAll(progress.seeks().keySet());
        unapplied.keySet().removeAll(progress.commits().keySet());
        uncommitted.putAll(progress.commits());
        forgetRevoked();
        if (uncommitted.isEmpty()) {
            return;
        }
        try {
            consumer.commitSync(Map.copyOf(uncommitted));
            uncommitted.clear();
        } catch (CommitFailedException | RebalanceInProgressException e) {
            LOG.log(Level.INFO, "A rebalance refused a commit. Records that come again will be duplicates.");
        }
    }

    private void seek(Map<TopicPartition, OffsetAndMetadata> positions) {
        Set<TopicPartition> assigned = consumer.assignment();
        positions.forEach((partition, position) -> {
            if (assigned.contains(partition)) {
                consumer.seek(partition, position);
                retries.put(partition, nextRetry(partition, position.offset()));
            }
        });
    }

    private Retry nextRetry(TopicPartition partition, long offset) {
        Retry last = retries.get(partition);
        long delay = last != null && last.offset() == offset
                ? Math.min(2 * last.delayNanos(), maxDelayNanos)
                : firstDelayNanos;
        return new Retry(offset, delay, nanoTime.getAsLong() + delay);
    }

    /** Returns how long the poll may take. */
    private Duration pauseWaiting(Duration timeout) {
        forgetRevoked();
        Set<TopicPartition> paused = consumer.paused();
        Duration shortest = timeout;
        for (Map.Entry<TopicPartition, Retry> retry : retries.entrySet()) {
            long left = retry.getValue().dueNanos() - nanoTime.getAsLong();
            if (left > 0 && !paused.contains(retry.getKey())) {
                pausedHere.add(retry.getKey());
                // Kafka rounds down to milliseconds, and would spin through the last one.
                Duration wait = Duration.ofNanos(left).plusMillis(1);
                shortest = wait.compareTo(shortest) < 0 ? wait : shortest;
            }
        }
        if (!pausedHere.isEmpty()) {
            consumer.pause(Set.copyOf(pausedHere));
        }
        return shortest;
    }

    private void forgetRevoked() {
        Set<TopicPartition> assigned = consumer.assignment();
        retries.keySet().retainAll(assigned);
        uncommitted.keySet().retainAll(assigned);
        pausedHere.retainAll(assigned);
    }
}
