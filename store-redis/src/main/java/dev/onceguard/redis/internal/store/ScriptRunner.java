package dev.onceguard.redis.internal.store;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import dev.onceguard.redis.internal.client.Client;
import dev.onceguard.redis.internal.client.Deadline;
import dev.onceguard.redis.internal.client.Node;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Gets each call to the primary of its key, through broken connections, failovers and slots that move. */
final class ScriptRunner {

    private static final int CHUNK_CALLS = 256;
    private static final int MOST_REDIRECTIONS = 5;

    private final Client client;
    private final ScriptPipeline pipeline;

    ScriptRunner(Client client, ScriptPipeline pipeline) {
        this.client = client;
        this.pipeline = pipeline;
    }

    Object run(ScriptCall call) {
        Deadline deadline = new Deadline(call.priority());
        return Replies.orThrow(tryAlone(call, deadline, () -> client.awaitPrimaryOf(call.key(), deadline)));
    }

    /** Returns the replies in the order of the calls. */
    List<Object> runAll(List<ScriptCall> calls) {
        return tryAll(calls).stream().map(Replies::orThrow).toList();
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
            Node node = client.primaryOf(group.get(0).key());
            Deadline deadline = new Deadline(group.get(0).priority());
            replies.putAll(Failover.resending(client, deadline, () -> pipeline.run(node, group, false, deadline)));
        }
        List<Object> inOrder = new ArrayList<>(chunk.size());
        for (ScriptCall call : chunk) {
            Object reply = requireNonNull(replies.get(call));
            inOrder.add(isRedirection(reply) ? tryInBatch(call) : reply);
        }
        return inOrder;
    }

    private Collection<List<ScriptCall>> byPrimary(List<ScriptCall> calls) {
        if (calls.isEmpty()) {
            return List.of();
        }
        Deadline deadline = new Deadline(calls.get(0).priority());
        return calls.stream()
                .collect(groupingBy(call -> client.shardOf(call.key(), deadline)))
                .values();
    }

    /** Waits out no failover, which would hold up the calls for the other nodes. */
    private Object tryInBatch(ScriptCall call) {
        return tryAlone(call, new Deadline(call.priority()), () -> {});
    }

    private Object tryAlone(ScriptCall call, Deadline deadline, Runnable afterBreak) {
        Object reply;
        try {
            reply = Failover.resending(client, deadline, () -> followRedirections(call, deadline), afterBreak);
        } catch (RuntimeException e) {
            throw SizeLimit.explain(e, call, client.primaryOf(call.key()), deadline);
        }
        return reply instanceof RuntimeException e
                ? SizeLimit.explain(e, call, client.primaryOf(call.key()), deadline)
                : reply;
    }

    private Object followRedirections(ScriptCall call, Deadline deadline) {
        Node node = client.primaryOf(call.key());
        boolean asking = false;
        for (int redirections = 0; ; redirections++) {
            Object reply = requireNonNull(
                    pipeline.run(node, List.of(call), asking, deadline).get(call));
            if (!isRedirection(reply) || redirections == MOST_REDIRECTIONS) {
                return reply;
            }
            node = client.follow((RuntimeException) reply, call.key(), deadline);
            asking = Replies.isError(reply, "ASK ");
        }
    }

    private static boolean isRedirection(Object reply) {
        return Replies.isError(reply, "MOVED ", "ASK ");
    }
}
