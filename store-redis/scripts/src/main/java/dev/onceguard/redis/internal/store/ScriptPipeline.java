package dev.onceguard.redis.internal.store;

import dev.onceguard.redis.internal.client.Client.Node;
import dev.onceguard.redis.internal.client.Command;
import dev.onceguard.redis.internal.client.Deadline;
import dev.onceguard.redis.internal.client.Session;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Predicate;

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

    /** Gives each call its reply. Throws if all have to be sent again: the connection broke, or leads to a replica. */
    List<ScriptCall> run(Node node, List<ScriptCall> calls, boolean asking, Deadline deadline) {
        try (Session session = node.open(deadline)) {
            ServerInfo server = new ServerInfo(session);
            try {
                send(server, calls, /* withSource= */ false, asking);
                List<ScriptCall> uncached = calls.stream()
                        .filter(call -> Replies.isError(call.reply, "NOSCRIPT"))
                        .toList();
                if (!uncached.isEmpty()) {
                    send(server, uncached, /* withSource= */ true, asking);
                }
                confirm(calls, ScriptCall::startsOperation, won -> evictionCheck.confirm(server));
                // WAIT is not sent along with the scripts, or replays too would stall while a replica is down.
                confirm(calls, ScriptCall::needsReplicas, written -> awaitReplicas(session, server, written, asking));
                return calls;
            } catch (RuntimeException e) {
                if (Failover.showsDemotion(e)) {
                    session.discard();
                }
                throw e;
            }
        }
    }

    private void send(ServerInfo server, List<ScriptCall> calls, boolean withSource, boolean asking) {
        List<Command> commands = new ArrayList<>();
        for (ScriptCall call : calls) {
            if (asking) {
                commands.add(Command.of("ASKING"));
            }
            commands.add(call.command(withSource));
        }
        // After the scripts, so that a replica or a policy that came just before them is seen.
        List<String> sections = new ArrayList<>();
        if (evictionCheck.wanted && calls.stream().anyMatch(call -> call.script == Script.CLAIM)) {
            sections.add(ServerInfo.MEMORY);
        }
        if (replicaWait instanceof ConnectedReplicaWait
                && calls.stream().anyMatch(call -> call.script.mayNeedReplicas)) {
            sections.add(ServerInfo.REPLICATION);
        }
        List<Object> replies = server.sendWith(commands, sections);
        for (int i = 0; i < calls.size(); i++) {
            Object reply = replies.get(asking ? 2 * i + 1 : i);
            calls.get(i).reply = Failover.showsDemotion(reply) ? Replies.orThrow(reply) : reply;
        }
    }

    /** Runs the check once if any reply needs it. If it fails, its exception takes the place of those replies. */
    private static void confirm(List<ScriptCall> all, Predicate<ScriptCall> needsCheck, Consumer<ScriptCall> check) {
        List<ScriptCall> calls = all.stream()
                .filter(call -> !(call.reply instanceof RuntimeException) && needsCheck.test(call))
                .toList();
        try {
            calls.stream().findFirst().ifPresent(check);
        } catch (UnsafeWriteException e) {
            calls.forEach(call -> call.reply = e);
        } catch (RuntimeException e) {
            if (Failover.showsDemotion(e)) {
                throw e;
            }
            String message = "The primary took the write, but did not say whether it is safe: " + e;
            calls.forEach(call -> call.reply = new UnsafeWriteException(message, e));
        }
    }

    private void awaitReplicas(Session session, ServerInfo server, ScriptCall written, boolean asking) {
        if (written.mayFindItsWorkDone() && !replicaWait.equals(ReplicaWait.NONE)) {
            ScriptCall touch = new ScriptCall(Script.TOUCH, written.key);
            send(server, List.of(touch), /* withSource= */ true, asking);
            Replies.orThrow(touch.reply);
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
