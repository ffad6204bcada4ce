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
        for (Node primary : topology.primaries()) {
            String cursor = ScanParams.SCAN_POINTER_START;
            do {
                ScanResult<String> page = page(primary, cursor);
                List<RecordId> ids = page.getResult().stream().map(keys::idOf).toList();
                List<Object> replies = runner.tryEach(ids.stream().map(call).toList());
                for (int i = 0; i < ids.size(); i++) {
                    if (replies.get(i) instanceof RuntimeException e) {
                        failure = e;
                    } else {
                        onReply.accept(ids.get(i), replies.get(i));
                    }
                }
                cursor = page.getCursor();
            } while (!cursor.equals(ScanParams.SCAN_POINTER_START));
        }
        if (failure != null) {
            throw failure;
        }
    }

    private ScanResult<String> page(Node primary, String cursor) {
        CommandArguments scan = new CommandArguments(Command.SCAN)
                .add(cursor)
                .addParams(new ScanParams().match(keys.pattern()).count(PAGE));
        // A cursor means nothing to a server that has restarted or taken over, so only the first page is resent.
        return cursor.equals(ScanParams.SCAN_POINTER_START)
                ? topology.resending(() -> primary.ask(scan, BuilderFactory.SCAN_RESPONSE))
                : primary.ask(scan, BuilderFactory.SCAN_RESPONSE);
    }
}
