package dev.onceguard.redis;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.function.Function;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol.Command;
import redis.clients.jedis.Response;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.exceptions.JedisException;
import redis.clients.jedis.exceptions.JedisNoScriptException;

/** Runs calls on one connection, and makes sure there that the server will keep what they wrote. */
final class Exchange {

    private static final long NANOS_BETWEEN_HANG_UPS = Duration.ofMillis(100).toNanos();

    private final EvictionCheck evictionCheck;
    private final ReplicaWait replicaWait;
    private final AtomicLong hungUpAt = new AtomicLong(System.nanoTime() - NANOS_BETWEEN_HANG_UPS);

    Exchange(EvictionCheck evictionCheck, ReplicaWait replicaWait) {
        this.evictionCheck = evictionCheck;
        this.replicaWait = replicaWait;
    }

    /**
     * A call that is refused, or whose write is not safe, maps to the exception. Throws if the connection breaks under
     * the scripts or leads to a replica, since all calls then have to be sent again.
     */
    Map<ScriptCall, Object> run(Node node, List<ScriptCall> calls, boolean asking, Deadline deadline) {
        try (Link link = node.open(deadline)) {
            try {
                Map<ScriptCall, Object> replies = send(link, calls, ScriptCall::bySha1, asking);
                List<ScriptCall> uncached = calls.stream()
                        .filter(call -> replies.get(call) instanceof JedisNoScriptException)
                        .toList();
                if (!uncached.isEmpty()) {
                    replies.putAll(send(link, uncached, ScriptCall::bySource, asking));
                }
                confirm(replies, ScriptCall::startsOperation, won -> evictionCheck.confirm(link));
                // WAIT is not sent along with the scripts, or replays too would stall while a replica is down.
                confirm(replies, ScriptCall::needsReplicas, written -> awaitReplicas(link, written, asking));
                return replies;
            } catch (JedisDataException e) {
                if (Demotion.isShownBy(e)) {
                    link.hangUp();
                }
                throw e;
            }
        }
    }

    private Map<ScriptCall, Object> send(
            Link link, List<ScriptCall> calls, Function<ScriptCall, CommandArguments> form, boolean asking) {
        Map<ScriptCall, Response<Object>> responses = new HashMap<>();
        for (ScriptCall call : calls) {
            responses.put(call, queue(link, form.apply(call), asking));
        }
        // After the scripts, so that a replica or a policy that came just before them is seen.
        if (calls.stream().anyMatch(ScriptCall::isClaim)) {
            evictionCheck.queueQuestion(link);
        }
        if (calls.stream().anyMatch(ScriptCall::mayNeedReplicas)) {
            replicaWait.queueQuestion(link);
        }
        link.flush();
        Map<ScriptCall, Object> replies = new HashMap<>();
        responses.forEach((call, response) -> replies.put(call, replyOrError(response)));
        return replies;
    }

    /** Runs the check once if any reply needs it. If it fails, its exception takes the place of those replies. */
    private static void confirm(
            Map<ScriptCall, Object> replies, BiPredicate<ScriptCall, Object> needsCheck, Consumer<ScriptCall> check) {
        List<ScriptCall> calls = replies.entrySet().stream()
                .filter(entry -> !(entry.getValue() instanceof RuntimeException)
                        && needsCheck.test(entry.getKey(), entry.getValue()))
                .map(Map.Entry::getKey)
                .toList();
        if (calls.isEmpty()) {
            return;
        }
        UnsafeWriteException unsafe;
        try {
            check.accept(calls.get(0));
            return;
        } catch (UnsafeWriteException e) {
            unsafe = e;
        } catch (JedisException e) {
            if (Demotion.isShownBy(e)) {
                throw e;
            }
            unsafe =
                    new UnsafeWriteException("The primary took the write, but did not say whether it is safe: " + e, e);
        }
        for (ScriptCall call : calls) {
            replies.put(call, unsafe);
        }
    }

    private void awaitReplicas(Link link, ScriptCall written, boolean asking) {
        if (written.mayFindItsWorkDone() && !replicaWait.equals(ReplicaWait.NONE)) {
            Response<Object> touched = queue(link, new ScriptCall(Script.TOUCH, written.key()).bySource(), asking);
            link.flush();
            touched.get();
        }
        try {
            replicaWait.await(link);
        } catch (UnsafeWriteException e) {
            hangUpNowAndThen(link);
            throw e;
        }
    }

    /** The replica may be silent because it took over. Only a new connection finds where the address leads now. */
    private void hangUpNowAndThen(Link link) {
        long last = hungUpAt.get();
        long now = System.nanoTime();
        if (now - last >= NANOS_BETWEEN_HANG_UPS && hungUpAt.compareAndSet(last, now)) {
            link.hangUp();
        }
    }

    private static Response<Object> queue(Link link, CommandArguments script, boolean asking) {
        if (asking) {
            link.queue(new CommandArguments(Command.ASKING));
        }
        return link.queue(script);
    }

    private static Object replyOrError(Response<Object> response) {
        try {
            return response.get();
        } catch (JedisDataException e) {
            if (Demotion.isShownBy(e)) {
                throw e;
            }
            return e;
        }
    }
}
