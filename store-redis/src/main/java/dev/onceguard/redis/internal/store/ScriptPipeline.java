package dev.onceguard.redis.internal.store;

import static java.util.Objects.requireNonNull;

import dev.onceguard.redis.internal.client.Command;
import dev.onceguard.redis.internal.client.Deadline;
import dev.onceguard.redis.internal.client.Node;
import dev.onceguard.redis.internal.client.Session;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.function.Function;

/** Runs calls on one connection, and makes sure there that the server will keep what they wrote. */
final class ScriptPipeline {

    private static final long NANOS_BETWEEN_DISCARDS = Duration.ofMillis(100).toNanos();

    private final EvictionCheck evictionCheck;
    private final ReplicaWait replicaWait;
    private final AtomicLong discardedAt = new AtomicLong(System.nanoTime() - NANOS_BETWEEN_DISCARDS);

    ScriptPipeline(EvictionCheck evictionCheck, ReplicaWait replicaWait) {
        this.evictionCheck = evictionCheck;
        this.replicaWait = replicaWait;
    }

    /**
     * A call that is refused, or whose write is not safe, maps to the exception. Throws if the connection breaks under
     * the scripts or leads to a replica, since all calls then have to be sent again.
     */
    Map<ScriptCall, Object> run(Node node, List<ScriptCall> calls, boolean asking, Deadline deadline) {
        try (Session session = node.open(deadline)) {
            ServerInfo server = new ServerInfo(session);
            try {
                Map<ScriptCall, Object> replies = send(server, calls, ScriptCall::bySha1, asking);
                List<ScriptCall> uncached = calls.stream()
                        .filter(call -> Replies.isError(requireNonNull(replies.get(call)), "NOSCRIPT"))
                        .toList();
                if (!uncached.isEmpty()) {
                    replies.putAll(send(server, uncached, ScriptCall::bySource, asking));
                }
                confirm(replies, ScriptCall::startsOperation, won -> evictionCheck.confirm(server));
                // WAIT is not sent along with the scripts, or replays too would stall while a replica is down.
                confirm(replies, ScriptCall::needsReplicas, written -> awaitReplicas(session, server, written, asking));
                return replies;
            } catch (RuntimeException e) {
                if (Failover.showsDemotion(e)) {
                    session.discard();
                }
                throw e;
            }
        }
    }

    private Map<ScriptCall, Object> send(
            ServerInfo server, List<ScriptCall> calls, Function<ScriptCall, Command> form, boolean asking) {
        List<Command> commands = new ArrayList<>();
        for (ScriptCall call : calls) {
            if (asking) {
                commands.add(Command.of("ASKING"));
            }
            commands.add(form.apply(call));
        }
        // After the scripts, so that a replica or a policy that came just before them is seen.
        List<String> sections = new ArrayList<>();
        if (evictionCheck.wanted && calls.stream().anyMatch(ScriptCall::isClaim)) {
            sections.add(ServerInfo.MEMORY);
        }
        if (replicaWait instanceof ConnectedReplicaWait && calls.stream().anyMatch(ScriptCall::mayNeedReplicas)) {
            sections.add(ServerInfo.REPLICATION);
        }
        List<Object> inOrder = server.sendWith(commands, sections);
        Map<ScriptCall, Object> replies = new HashMap<>();
        for (int i = 0; i < calls.size(); i++) {
            Object reply = inOrder.get(asking ? 2 * i + 1 : i);
            replies.put(calls.get(i), Failover.showsDemotion(reply) ? Replies.orThrow(reply) : reply);
        }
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
        } catch (RuntimeException e) {
            if (Failover.showsDemotion(e)) {
                throw e;
            }
            unsafe =
                    new UnsafeWriteException("The primary took the write, but did not say whether it is safe: " + e, e);
        }
        for (ScriptCall call : calls) {
            replies.put(call, unsafe);
        }
    }

    private void awaitReplicas(Session session, ServerInfo server, ScriptCall written, boolean asking) {
        if (written.mayFindItsWorkDone() && !replicaWait.equals(ReplicaWait.NONE)) {
            ScriptCall touch = new ScriptCall(Script.TOUCH, written.key());
            send(server, List.of(touch), ScriptCall::bySource, asking).values().forEach(Replies::orThrow);
        }
        try {
            replicaWait.await(session, server);
        } catch (UnsafeWriteException e) {
            discardNowAndThen(session);
            throw e;
        }
    }

    /** The replica may be silent because it took over. Only a new connection finds where the address leads now. */
    private void discardNowAndThen(Session session) {
        long last = discardedAt.get();
        long now = System.nanoTime();
        if (now - last >= NANOS_BETWEEN_DISCARDS && discardedAt.compareAndSet(last, now)) {
            session.discard();
        }
    }
}
