package dev.onceguard.redis;

import dev.onceguard.store.RecordId;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;
import redis.clients.jedis.BuilderFactory;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol.Command;
import redis.clients.jedis.params.ScanParams;
import redis.clients.jedis.resps.ScanResult;

/** Visits the records of every primary, a page at a time. */
final class RecordScan {

    private static final int PAGE = 500;

    private final Topology topology;
    private final Keys keys;
    private final ScriptRunner runner;

    RecordScan(Topology topology, Keys keys, ScriptRunner runner) {
        this.topology = topology;
        this.keys = keys;
        this.runner = runner;
    }

    /**
     * Runs a script on each record and hands over its reply. A record may be visited more than once. One that
     * fails shields no other: its error is thrown at the end. */
    void forEach(Function<RecordId, ScriptCall> call, BiConsumer<RecordId, Object> onReply) {
        RuntimeException failure = null;
        for (Node primary : topology.primaries(new Deadline(Lane.CALLERS))) {
            Page page = null;
            do {
                page = page == null ? firstPage(primary) : pageAfter(page, primary);
                List<RecordId> ids =
                        page.keys().getResult().stream().map(keys::idOf).toList();
                List<Object> replies = runner.tryEach(ids.stream().map(call).toList());
                for (int i = 0; i < ids.size(); i++) {
                    if (replies.get(i) instanceof RuntimeException e) {
                        failure = e;
                    } else {
                        onReply.accept(ids.get(i), replies.get(i));
                    }
                }
            } while (!page.keys().isCompleteIteration());
        }
        if (failure != null) {
            throw failure;
        }
    }

    private Page firstPage(Node primary) {
        Deadline deadline = new Deadline(Lane.CALLERS);
        return topology.resending(deadline, () -> page(primary, ScanParams.SCAN_POINTER_START, deadline));
    }

    /** A cursor means nothing to a server that has restarted or taken over: going on there would skip records. */
    private Page pageAfter(Page last, Node primary) {
        Page page = page(primary, last.keys().getCursor(), new Deadline(Lane.CALLERS));
        if (!page.replicationId().equals(last.replicationId())) {
            throw new IllegalStateException("The Redis primary changed during the scan of its records. Call again.");
        }
        return page;
    }

    private Page page(Node primary, String cursor, Deadline deadline) {
        CommandArguments scan = new CommandArguments(Command.SCAN)
                .add(cursor)
                .addParams(new ScanParams().match(keys.pattern()).count(PAGE));
        try (Link link = primary.open(deadline)) {
            link.queueInfo("replication");
            ScanResult<String> found = link.ask(scan, BuilderFactory.SCAN_RESPONSE);
            Info replication = link.info("replication");
            Demotion.requirePrimary(replication);
            return new Page(found, replication.field("master_replid"));
        }
    }

    private record Page(ScanResult<String> keys, String replicationId) {}
}
