package dev.onceguard.redis;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import redis.clients.jedis.AbstractPipeline;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol.Command;
import redis.clients.jedis.Response;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.exceptions.JedisAskDataException;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.exceptions.JedisException;
import redis.clients.jedis.exceptions.JedisNoScriptException;
import redis.clients.jedis.exceptions.JedisRedirectionException;

/** Gets each call to the primary of its key, through flushed scripts, broken connections and slots that move. */
final class ScriptRunner {

    private static final int CHUNK_CALLS = 256;
    private static final int MOST_REDIRECTIONS = 5;

    private final UnifiedJedis jedis;
    private final Topology topology;
    private final ReplicaWait replicaWait;
    private final EvictionCheck evictionCheck;

    ScriptRunner(UnifiedJedis jedis, Topology topology, ReplicaWait replicaWait) {
        this.jedis = jedis;
        this.topology = topology;
        this.replicaWait = replicaWait;
        this.evictionCheck = new EvictionCheck(topology);
    }

    Object run(ScriptCall call) {
        Object reply;
        try {
            reply = topology.resending(() -> replicaWait.isWanted() ? followRedirections(call) : leaveToClient(call));
        } catch (JedisException e) {
            throw SizeLimit.explain(e, call, topology.primaryOf(call.key()));
        }
        evictionCheck.runOnce();
        return reply;
    }

    /** Returns the replies in the order of the calls. */
    List<Object> runAll(List<ScriptCall> calls) {
        return tryAll(calls).stream().map(ScriptRunner::orThrow).toList();
    }

    /** Like {@link #runAll}, but a call that fails, or whose node does, gets the exception as its reply and stops no other. */
    List<Object> tryEach(List<ScriptCall> calls) {
        Map<ScriptCall, Object> replies = new HashMap<>();
        for (List<ScriptCall> group : topology.resending(() -> topology.byPrimary(calls))) {
            List<Object> answered;
            try {
                answered = tryAll(group);
            } catch (RuntimeException e) {
                answered = Collections.nCopies(group.size(), e);
            }
            for (int i = 0; i < group.size(); i++) {
                replies.put(group.get(i), answered.get(i));
            }
        }
        return calls.stream().map(call -> requireNonNull(replies.get(call))).toList();
    }

    private List<Object> tryAll(List<ScriptCall> calls) {
        List<Object> replies = new ArrayList<>(calls.size());
        while (replies.size() < calls.size()) {
            List<ScriptCall> chunk = firstChunk(calls.subList(replies.size(), calls.size()));
            replies.addAll(chunk.size() == 1 ? List.of(run(chunk.get(0))) : runChunk(chunk));
        }
        return replies;
    }

    /** A call that a server might refuse for its size gets a chunk to itself. */
    private static List<ScriptCall> firstChunk(List<ScriptCall> calls) {
        int count = 1;
        long size = calls.get(0).size();
        while (count < Math.min(calls.size(), CHUNK_CALLS)
                && size + calls.get(count).size() <= SizeLimit.ALWAYS_TAKEN) {
            size += calls.get(count++).size();
        }
        return calls.subList(0, count);
    }

    private List<Object> runChunk(List<ScriptCall> chunk) {
        Map<ScriptCall, Object> replies = new HashMap<>();
        for (List<ScriptCall> group : topology.resending(() -> topology.byPrimary(chunk))) {
            Node node = topology.primaryOf(group.get(0).key());
            replies.putAll(topology.resending(() -> exchange(node, group, false)));
        }
        List<Object> inOrder = new ArrayList<>(chunk.size());
        for (ScriptCall call : chunk) {
            Object reply = requireNonNull(replies.get(call));
            inOrder.add(reply instanceof JedisRedirectionException ? runRedirected(call) : reply);
        }
        evictionCheck.runOnce();
        return inOrder;
    }

    private Object runRedirected(ScriptCall call) {
        topology.slotsMayHaveMoved();
        return run(call);
    }

    /** The client follows redirections and rides out a failover, but keeps to itself which connection it used. */
    private Object leaveToClient(ScriptCall call) {
        try {
            return jedis.executeCommand(call.bySha1());
        } catch (JedisNoScriptException e) {
            return jedis.executeCommand(call.bySource());
        }
    }

    private Object followRedirections(ScriptCall call) {
        Node node = topology.primaryOf(call.key());
        boolean asking = false;
        for (int redirections = 0; ; redirections++) {
            Object reply = requireNonNull(exchange(node, List.of(call), asking).get(call));
            if (!(reply instanceof JedisRedirectionException redirection) || redirections == MOST_REDIRECTIONS) {
                return orThrow(reply);
            }
            node = topology.follow(redirection, call.key());
            asking = redirection instanceof JedisAskDataException;
        }
    }

    /** Runs the calls and waits for the replicas, all on one connection. A call that is refused maps to the error. */
    private Map<ScriptCall, Object> exchange(Node node, List<ScriptCall> calls, boolean asking) {
        try (AbstractPipeline pipeline = node.open()) {
            Map<ScriptCall, Object> replies = send(pipeline, calls, ScriptCall::bySha1, asking);
            List<ScriptCall> uncached = calls.stream()
                    .filter(call -> replies.get(call) instanceof JedisNoScriptException)
                    .toList();
            if (!uncached.isEmpty()) {
                replies.putAll(send(pipeline, uncached, ScriptCall::bySource, asking));
            }
            // WAIT is not sent along with the scripts, or replays too would stall while a replica is down.
            if (replicaWait.isWanted() && replies.entrySet().stream().anyMatch(ScriptRunner::needsReplicas)) {
                replicaWait.await(pipeline);
            }
            return replies;
        }
    }

    private static Map<ScriptCall, Object> send(
            AbstractPipeline pipeline,
            List<ScriptCall> calls,
            Function<ScriptCall, CommandArguments> form,
            boolean asking) {
        Map<ScriptCall, Response<Object>> responses = new HashMap<>();
        for (ScriptCall call : calls) {
            if (asking) {
                pipeline.sendCommand(new CommandArguments(Command.ASKING));
            }
            responses.put(call, pipeline.sendCommand(form.apply(call)));
        }
        pipeline.sync();
        Map<ScriptCall, Object> replies = new HashMap<>();
        responses.forEach((call, response) -> replies.put(call, replyOrError(response)));
        return replies;
    }

    private static boolean needsReplicas(Map.Entry<ScriptCall, Object> answered) {
        return !(answered.getValue() instanceof JedisDataException)
                && answered.getKey().needsReplicas(answered.getValue());
    }

    private static Object replyOrError(Response<Object> response) {
        try {
            return response.get();
        } catch (JedisDataException e) {
            return e;
        }
    }

    private static Object orThrow(Object reply) {
        if (reply instanceof JedisDataException error) {
            throw error;
        }
        return reply;
    }
}
