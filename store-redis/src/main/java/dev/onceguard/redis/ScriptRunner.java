package dev.onceguard.redis;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import redis.clients.jedis.exceptions.JedisAskDataException;
import redis.clients.jedis.exceptions.JedisException;
import redis.clients.jedis.exceptions.JedisRedirectionException;

/** Gets each call to the primary of its key, through broken connections, failovers and slots that move. */
final class ScriptRunner {

    private static final int CHUNK_CALLS = 256;
    private static final int MOST_REDIRECTIONS = 5;

    private final Topology topology;
    private final Exchange exchange;

    ScriptRunner(Topology topology, Exchange exchange) {
        this.topology = topology;
        this.exchange = exchange;
    }

    Object run(ScriptCall call) {
        Deadline deadline = new Deadline(call.lane());
        return orThrow(tryAlone(call, deadline, () -> topology.awaitPrimaryOf(call.key(), deadline)));
    }

    /** Returns the replies in the order of the calls. */
    List<Object> runAll(List<ScriptCall> calls) {
        return tryAll(calls).stream().map(ScriptRunner::orThrow).toList();
    }

    /** Like {@link #runAll}, but a call that fails, or whose node does, gets the exception as its reply and stops no other. */
    List<Object> tryEach(List<ScriptCall> calls) {
        Map<ScriptCall, Object> replies = new HashMap<>();
        for (List<ScriptCall> group : byPrimary(calls)) {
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
            replies.addAll(chunk.size() == 1 ? List.of(tryInBatch(chunk.get(0))) : runChunk(chunk));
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
        for (List<ScriptCall> group : byPrimary(chunk)) {
            Node node = topology.primaryOf(group.get(0).key());
            Deadline deadline = new Deadline(group.get(0).lane());
            replies.putAll(topology.resending(deadline, () -> exchange.run(node, group, false, deadline)));
        }
        List<Object> inOrder = new ArrayList<>(chunk.size());
        for (ScriptCall call : chunk) {
            Object reply = requireNonNull(replies.get(call));
            inOrder.add(reply instanceof JedisRedirectionException ? runRedirected(call) : reply);
        }
        return inOrder;
    }

    private Collection<List<ScriptCall>> byPrimary(List<ScriptCall> calls) {
        return calls.isEmpty()
                ? List.of()
                : topology.byPrimary(calls, new Deadline(calls.get(0).lane()));
    }

    private Object runRedirected(ScriptCall call) {
        topology.slotsMayHaveMoved();
        return tryInBatch(call);
    }

    /** Waits out no failover, which would hold up the calls for the other nodes. */
    private Object tryInBatch(ScriptCall call) {
        return tryAlone(call, new Deadline(call.lane()), () -> {});
    }

    private Object tryAlone(ScriptCall call, Deadline deadline, Runnable afterBreak) {
        Object reply;
        try {
            reply = topology.resending(deadline, () -> followRedirections(call, deadline), afterBreak);
        } catch (JedisException e) {
            throw SizeLimit.explain(e, call, topology.primaryOf(call.key()), deadline);
        }
        return reply instanceof JedisException e
                ? SizeLimit.explain(e, call, topology.primaryOf(call.key()), deadline)
                : reply;
    }

    private Object followRedirections(ScriptCall call, Deadline deadline) {
        Node node = topology.primaryOf(call.key());
        boolean asking = false;
        for (int redirections = 0; ; redirections++) {
            Object reply = requireNonNull(
                    exchange.run(node, List.of(call), asking, deadline).get(call));
            if (!(reply instanceof JedisRedirectionException redirection) || redirections == MOST_REDIRECTIONS) {
                return reply;
            }
            node = topology.follow(redirection, call.key(), deadline);
            asking = redirection instanceof JedisAskDataException;
        }
    }

    private static Object orThrow(Object reply) {
        if (reply instanceof RuntimeException error) {
            throw error;
        }
        return reply;
    }
}
