package dev.onceguard.internal.format;

import dev.onceguard.store.IdempotencyStore.Backlog;
import dev.onceguard.store.IdempotencyStore.Stage;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The stored form of a backlog: its counter's token, then a count and an age for each stage, unless the count failed. */
public record Counts(long token, @Nullable Backlog backlog) {

    private static final List<Stage> ORDER = List.of(Stage.RUNNING, Stage.STALLED, Stage.HALF_DONE, Stage.FAILED);

    public static Counts read(byte[] stored) {
        ByteBuffer bytes = ByteBuffer.wrap(stored);
        long token = bytes.getLong();
        if (!bytes.hasRemaining()) {
            return new Counts(token, null);
        }
        Backlog backlog = Backlog.empty();
        for (Stage stage : ORDER) {
            backlog = backlog.plus(stage, bytes.getLong(), Duration.ofMillis(bytes.getLong()));
        }
        return new Counts(token, backlog);
    }

    public byte[] write() {
        ByteBuffer bytes = ByteBuffer.allocate(Long.BYTES * (backlog == null ? 1 : 1 + 2 * ORDER.size()))
                .putLong(token);
        if (backlog != null) {
            for (Stage stage : ORDER) {
                bytes.putLong(backlog.count(stage))
                        .putLong(backlog.oldest(stage).toMillis());
            }
        }
        return bytes.array();
    }
}
