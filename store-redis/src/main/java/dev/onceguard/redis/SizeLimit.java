package dev.onceguard.redis;

import dev.onceguard.store.ResultTooLargeException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.exceptions.JedisException;

/** Tells a call that is too large from an outage. A server hangs up on one, and does not always get to say why. */
final class SizeLimit {

    /** Room in a request for the key and the script. */
    private static final int OVERHEAD = 16 * 1024;

    /** Neither of a server's limits can be set below 1 MiB. */
    static final int ALWAYS_TAKEN = 1024 * 1024 - OVERHEAD;

    private SizeLimit() {}

    /** Returns what to throw for a call that failed. */
    static RuntimeException explain(JedisException failure, ScriptCall call, Node node, Deadline deadline) {
        if (call.size() <= ALWAYS_TAKEN) {
            return failure;
        }
        long size = call.largestArgument();
        if (blamesLength(failure)) {
            return new ResultTooLargeException(size);
        }
        try (Link link = node.open(deadline)) {
            long limit = Math.min(
                    Long.parseLong(link.setting("proto-max-bulk-len")),
                    Long.parseLong(link.setting("client-query-buffer-limit")) - OVERHEAD);
            return size > limit ? new ResultTooLargeException(size, limit) : failure;
        } catch (JedisException | NumberFormatException e) {
            failure.addSuppressed(e);
            return failure;
        }
    }

    private static boolean blamesLength(@Nullable Throwable failure) {
        return failure != null
                && (String.valueOf(failure.getMessage()).contains("invalid bulk length")
                        || blamesLength(failure.getCause())
                        || Arrays.stream(failure.getSuppressed()).anyMatch(SizeLimit::blamesLength));
    }
}
