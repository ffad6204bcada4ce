package dev.onceguard.messaging;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** How far each partition of a poll got. Pass it to {@link KafkaPoller#apply}, or seek and commit yourself. Immutable. */
public final class KafkaProgress {

    private final Map<TopicPartition, OffsetAndMetadata> commits;
    private final Map<TopicPartition, OffsetAndMetadata> seeks;
    private final List<Throwable> failures;

    KafkaProgress(
            Map<TopicPartition, OffsetAndMetadata> commits,
            Map<TopicPartition, OffsetAndMetadata> seeks,
            List<Throwable> failures) {
        this.commits = Map.copyOf(commits);
        this.seeks = Map.copyOf(seeks);
        this.failures = List.copyOf(failures);
    }

    /** Returns the offsets that are safe to commit, with their leader epochs. */
    public Map<TopicPartition, OffsetAndMetadata> commits() {
        return commits;
    }

    /** Returns the positions to seek to before the next poll. Without that, a later commit would skip records. */
    public Map<TopicPartition, OffsetAndMetadata> seeks() {
        return seeks;
    }

    /**
     * Returns what the work or the rejection handler threw, an {@link Error} as the cause of an {@link ExecutionException}.
     * The records concerned are covered by {@link #seeks}.
     */
    public List<Exception> failures() {
        return failures.stream()
                .map(thrown -> thrown instanceof Exception e ? e : new ExecutionException("The handling died", thrown))
                .toList();
    }

    @Nullable
    Error error() {
        return failures.stream()
                .filter(Error.class::isInstance)
                .map(Error.class::cast)
                .findFirst()
                .orElse(null);
    }
}
