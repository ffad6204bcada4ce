package dev.onceguard.messaging;

import static dev.onceguard.message.Disposition.CONFLICT;
import static dev.onceguard.message.Disposition.INVALID;
import static dev.onceguard.message.Disposition.RETRY_LATER;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.onceguard.internal.Log;
import dev.onceguard.message.Disposition;
import dev.onceguard.message.MessageDeduplicator;
import java.lang.System.Logger.Level;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/**
 * Handles a poll's records once each, in the order of their partitions, and says which offsets are safe to commit.
 * Immutable and thread-safe.
 *
 * @param <K> the type of the records' keys
 * @param <V> the type of their values
 */
public final class KafkaDeduplicator<K, V> {

    /** Clients before 4.0 lack the method. */
    private static final boolean HAS_NEXT_OFFSETS = Arrays.stream(ConsumerRecords.class.getMethods())
            .anyMatch(method -> method.getName().equals("nextOffsets"));

    private final MessageDeduplicator<ConsumerRecord<K, V>> messages;
    private final RejectionHandler<? super ConsumerRecord<K, V>> rejections;

    private KafkaDeduplicator(
            MessageDeduplicator<ConsumerRecord<K, V>> messages,
            RejectionHandler<? super ConsumerRecord<K, V>> rejections) {
        this.messages = messages;
        this.rejections = rejections;
    }

    /**
     * Orders the builder by partition, in place of any order that it had, and builds it.
     *
     * @param messages has an id, such as {@link #header} or {@link #position}, or a payload, or both
     */
    public static <K, V> KafkaDeduplicator<K, V> of(
            MessageDeduplicator.Builder<ConsumerRecord<K, V>> messages,
            RejectionHandler<? super ConsumerRecord<K, V>> rejections) {
        requireNonNull(rejections, "rejections");
        return new KafkaDeduplicator<>(
                messages.orderedBy(KafkaDeduplicator::partitionOf).build(), rejections);
    }

    /**
     * Reads the id from the last header of this name, as UTF-8. That catches redeliveries, and also what a producer sent
     * twice. A record without the header, or with other bytes in it, is invalid.
     */
    public static Function<ConsumerRecord<?, ?>, @Nullable String> header(String name) {
        requireNonNull(name, "name");
        return record -> textOf(record.headers().lastHeader(name));
    }

    /**
     * Makes the id of topic, partition, offset and timestamp. That catches redeliveries, but not what a producer sent
     * twice.
     */
    public static Function<ConsumerRecord<?, ?>, @Nullable String> position() {
        // A topic's name could fill a whole key. The timestamp is there because a recreated topic reuses offsets.
        return record -> UUID.nameUUIDFromBytes(record.topic().getBytes(UTF_8)) + ":" + record.partition() + ":"
                + record.offset() + ":" + record.timestamp();
    }

    /**
     * Runs the work, unless there are no records, and then rejects those that no retry can help. A partition stops at its
     * first record that must be retried or could not be rejected. If the work throws, all stop where they began.
     * Even an {@link Error} is returned, so that the seeks are made before {@link KafkaPoller#apply} throws it.
     *
     * @return what to commit and where to seek, with the exceptions of the work and of the rejection handler
     */
    public KafkaProgress handle(ConsumerRecords<K, V> polled, Work<K, V> work) {
        requireNonNull(work, "work");
        List<ConsumerRecord<K, V>> records = new ArrayList<>(polled.count());
        polled.forEach(records::add);
        List<Throwable> failures = new ArrayList<>();
        List<Disposition> dispositions = run(work, List.copyOf(records), failures);

        Map<TopicPartition, OffsetAndMetadata> commits = new HashMap<>();
        Map<TopicPartition, OffsetAndMetadata> seeks = new HashMap<>();
        for (int i = 0; i < records.size(); i++) {
            ConsumerRecord<K, V> record = records.get(i);
            TopicPartition partition = partitionOf(record);
            if (seeks.containsKey(partition)) {
                continue;
            }
            if (settle(record, dispositions.get(i), failures)) {
                commits.put(partition, new OffsetAndMetadata(record.offset() + 1, record.leaderEpoch(), ""));
            } else {
                seeks.put(partition, offsetOf(record));
                // A group with no offset yet would otherwise restart at the end of the log, by default.
                commits.putIfAbsent(partition, offsetOf(record));
            }
        }
        nextOffsetsOf(polled).forEach((partition, next) -> {
            if (!seeks.containsKey(partition)) {
                commits.put(partition, next);
            }
        });
        return new KafkaProgress(commits, seeks, failures);
    }

    /** These pass transactions' markers and aborted records too, without which a group's lag would never end. */
    private static Map<TopicPartition, OffsetAndMetadata> nextOffsetsOf(ConsumerRecords<?, ?> polled) {
        return HAS_NEXT_OFFSETS ? polled.nextOffsets() : Map.of();
    }

    private List<Disposition> run(Work<K, V> work, List<ConsumerRecord<K, V>> records, List<Throwable> failures) {
        if (records.isEmpty()) {
            return List.of();
        }
        try {
            List<Disposition> dispositions = List.copyOf(work.run(messages, records));
            if (dispositions.size() != records.size()) {
                throw new IllegalStateException("The work gave " + dispositions.size() + " dispositions for "
                        + records.size() + " records. Return what handleAll gives for all of them.");
            }
            return dispositions;
        } catch (Throwable e) {
            note("Handling " + records.size() + " records", e, failures);
            return Collections.nCopies(records.size(), RETRY_LATER);
        }
    }

    /** Returns whether the offset may move past the record. */
    private boolean settle(ConsumerRecord<K, V> record, Disposition disposition, List<Throwable> failures) {
        if (disposition != CONFLICT && disposition != INVALID) {
            return disposition != RETRY_LATER;
        }
        try {
            rejections.reject(record, disposition);
            return true;
        } catch (Throwable e) {
            note("Rejecting offset " + record.offset() + " of " + partitionOf(record), e, failures);
            return false;
        }
    }

    private static void note(String what, Throwable failure, List<Throwable> failures) {
        if (failure instanceof InterruptedException) {
            Thread.currentThread().interrupt();
        }
        failures.add(failure);
        // Only the class, because the message may quote a payload.
        Log.write(
                Level.WARNING,
                what + " failed with " + failure.getClass().getName()
                        + " and will be retried. See KafkaProgress.failures().");
    }

    private static @Nullable String textOf(@Nullable Header header) {
        if (header == null || header.value() == null) {
            return null;
        }
        try {
            // Lenient decoding would make different binary ids equal.
            return UTF_8.newDecoder().decode(ByteBuffer.wrap(header.value())).toString();
        } catch (CharacterCodingException e) {
            return null;
        }
    }

    private static TopicPartition partitionOf(ConsumerRecord<?, ?> record) {
        return new TopicPartition(record.topic(), record.partition());
    }

    static OffsetAndMetadata offsetOf(ConsumerRecord<?, ?> record) {
        return new OffsetAndMetadata(record.offset(), record.leaderEpoch(), "");
    }

    /**
     * Does the work for one poll.
     *
     * @param <K> the type of the records' keys
     * @param <V> the type of their values
     */
    @FunctionalInterface
    public interface Work<K, V> {

        /**
         * Passes all the records to {@code messages.handleAll}, and returns its answer once any transaction has committed.
         *
         * @param messages ordered by partition
         * @throws Exception to have all the records delivered again
         */
        List<Disposition> run(MessageDeduplicator<ConsumerRecord<K, V>> messages, List<ConsumerRecord<K, V>> records)
                throws Exception;
    }
}
