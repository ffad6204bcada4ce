package dev.onceguard.redis.internal.store;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.onceguard.redis.internal.client.Command;
import dev.onceguard.redis.internal.client.Priority;
import dev.onceguard.store.ClaimResult;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** One script, with its record's key and its arguments. Every call is safe to send twice. */
final class ScriptCall {

    /** About 70,000 years. An instant plus two such spans is still exact in Lua's doubles. */
    private static final Duration LONGEST_SPAN = Duration.ofMillis(1L << 51);

    private final Script script;
    private final byte[] key;
    private final List<byte[]> arguments = new ArrayList<>();
    private long size;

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

    byte[] key() {
        return key;
    }

    /** The bytes in its arguments. */
    long size() {
        return size;
    }

    int largestArgument() {
        return arguments.stream().mapToInt(bytes -> bytes.length).max().orElse(0);
    }

    Command bySha1() {
        return command("EVALSHA", script.sha1);
    }

    /** Also puts the script in the cache of the node that it reaches. */
    Command bySource() {
        return command("EVAL", script.source);
    }

    Priority priority() {
        return switch (script) {
            case RENEW -> Priority.RENEWALS;
            case COMPLETE, FAIL, EXTEND -> Priority.OWNERS;
            case CLAIM, FIND, REMOVE, UNFINISHED, ERASE, TOUCH -> Priority.CALLERS;
        };
    }

    boolean isClaim() {
        return script == Script.CLAIM;
    }

    boolean startsOperation(Object reply) {
        return isClaim() && Replies.claimResult(reply).kind() == ClaimResult.Kind.STARTED;
    }

    /** A failure that is lost only makes the retry wait for the lease. */
    boolean mayNeedReplicas() {
        return switch (script) {
            case CLAIM, COMPLETE, RENEW, EXTEND, REMOVE, ERASE -> true;
            case FAIL, FIND, UNFINISHED, TOUCH -> false;
        };
    }

    /** Whether a failover could make this reply untrue. */
    boolean needsReplicas(Object reply) {
        if (isClaim()) {
            return startsOperation(reply);
        }
        return mayFindItsWorkDone() || (mayNeedReplicas() && Replies.accepted(reply));
    }

    /** Whether a repeat writes nothing, although the write of the first try may not have reached the replicas. */
    boolean mayFindItsWorkDone() {
        return script == Script.REMOVE || script == Script.ERASE;
    }

    /** Never the read-only forms of these commands, which a client may send to a replica that lags. */
    private Command command(String name, String body) {
        List<byte[]> words = new ArrayList<>(Command.of(name, body, "1").words());
        words.add(key);
        words.addAll(arguments);
        return new Command(words);
    }
}
