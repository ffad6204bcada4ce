package dev.onceguard.redis.internal.store;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.onceguard.redis.internal.client.Command;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** One script, with its record's key, its arguments and its latest reply. Every call is safe to send twice. */
final class ScriptCall {

    /** About 70,000 years. An instant plus two such spans is still exact in Lua's doubles. */
    private static final Duration LONGEST_SPAN = Duration.ofMillis(1L << 51);

    private static final byte[] MOST_MERGED_REPLY_BYTES =
            Integer.toString(64 * 1024).getBytes(US_ASCII);

    final Script script;
    final byte[] key;
    private final List<byte[]> arguments = new ArrayList<>();

    /** The bytes in its arguments. */
    long size;

    /** An exception if the call failed, or if its write is not safe. */
    Object reply = List.of();

    /** Whether its next try may travel with other callers' calls. */
    boolean mayMerge;

    ScriptCall(Script script, byte[] key) {
        this.script = script;
        this.key = key;
    }

    ScriptCall with(byte[] bytes) {
        arguments.add(bytes);
        size += bytes.length;
        return this;
    }

    ScriptCall with(Duration span) {
        return with((span.compareTo(LONGEST_SPAN) < 0 ? span : LONGEST_SPAN).toMillis());
    }

    ScriptCall with(long number) {
        return with(Long.toString(number).getBytes(US_ASCII));
    }

    ScriptCall withToken(long token) {
        return with(ByteBuffer.allocate(Long.BYTES).putLong(token).array());
    }

    int largestArgument() {
        return arguments.stream().mapToInt(bytes -> bytes.length).max().orElse(0);
    }

    /** A {@code merged} claim declines a reply that would hold up the others. */
    Command command(boolean withSource, boolean merged) {
        List<byte[]> words = new ArrayList<>(arguments.size() + 5);
        words.addAll((withSource ? script.withSource : script.byName).words());
        words.add(key);
        words.addAll(arguments);
        if (merged && script == Script.CLAIM) {
            words.add(MOST_MERGED_REPLY_BYTES);
        }
        return new Command(words);
    }

    boolean startsOperation() {
        return script == Script.CLAIM && Replies.isStarted(reply);
    }

    /** Whether it succeeded, and a failover could make its reply untrue. */
    boolean needsReplicas() {
        if (reply instanceof RuntimeException) {
            return false;
        }
        return script == Script.CLAIM
                ? startsOperation()
                : mayFindItsWorkDone() || (script.mayNeedReplicas && Replies.accepted(reply));
    }

    /** Whether a repeat writes nothing, although the write of the first try may not have reached the replicas. */
    boolean mayFindItsWorkDone() {
        return script == Script.REMOVE || script == Script.ERASE;
    }
}
