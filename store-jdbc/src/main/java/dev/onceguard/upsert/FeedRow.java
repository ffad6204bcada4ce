package dev.onceguard.upsert;

import dev.onceguard.jdbc.internal.feed.JsonDocument;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A row of the feed, with its values as the table would hold them.
 *
 * @param cells one per column, the key's first; none if the row is refused
 * @param refusal why the table cannot hold it, or null
 */
record FeedRow<T>(
        long index,
        T source,
        List<@Nullable Object> cells,
        @Nullable String refusal) {

    private static final int LONGEST_REASON = 300;

    static <T> FeedRow<T> refused(long index, T source, String reason) {
        String line = reason.replaceAll("[\\p{Cc}\\p{Zl}\\p{Zp}]+", " ");
        return new FeedRow<>(index, source, List.of(), line.substring(0, Math.min(line.length(), LONGEST_REASON)));
    }

    UpsertResult<T> result(UpsertOutcome outcome) {
        return new UpsertResult<>(index, source, outcome, refusal == null ? "" : refusal);
    }

    /** About the most that it adds to a statement. */
    long bytes() {
        return bytesOf(cells);
    }

    private static long bytesOf(@Nullable Object cell) {
        if (cell instanceof List<?> several) {
            long bytes = 32;
            for (Object one : several) {
                bytes += bytesOf(one);
            }
            return bytes;
        } else if (cell instanceof JsonDocument json) {
            return bytesOf(json.toString()) + json.longNumberBytes();
        } else if (cell instanceof String text) {
            return 32 + 3L * text.length();
        }
        return 32 + (cell instanceof ByteBuffer data ? 2L * data.remaining() : 0);
    }
}
