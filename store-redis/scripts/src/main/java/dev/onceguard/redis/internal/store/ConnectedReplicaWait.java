package dev.onceguard.redis.internal.store;

import dev.onceguard.redis.internal.client.Session;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * The default: waits for every replica that the primary has online, since any of them may be the one to take over.
 *
 * <p>A primary with none is either alone, or has lost its last replica. That replica may be alive with old data, or be
 * the new primary already, so only the first kind may carry on.
 */
final class ConnectedReplicaWait implements ReplicaWait {

    /** Below the 2 seconds after which a client may give up on a reply. */
    private static final Duration TIMEOUT = Duration.ofSeconds(1);

    private static final Duration TIMEOUT_IN_A_STALL = Duration.ofMillis(20);
    private static final String OPT_OUT = " If a key may run twice, build the store with acceptRerunsAfterFailover(),"
            + " or set onceguard.redis.accept-reruns-after-failover in Spring Boot.";

    /**
     * The primaries that were seen with a replica, by replication id. A server takes a new id when it is promoted, and
     * when it has been without a replica for repl-backlog-ttl. So this gains one entry per failover.
     */
    private final Map<String, Replicated> replicated = new ConcurrentHashMap<>();

    @Override
    public void await(Session session, ServerInfo server) {
        Failover.requirePrimary(server);
        String connected = server.replication("connected_slaves");
        if (connected.isEmpty()) {
            throw new UnsafeWriteException(
                    "A Redis server does not show whether it has replicas, so a failover might lose the write. Allow"
                            + " INFO (ACL SETUSER <user> +info), or name their number with waitForReplicas." + OPT_OUT,
                    null);
        }
        int attached = Integer.parseInt(connected);
        int online = online(server, attached);
        String id = server.replication("master_replid");
        if (online > 0) {
            replicated.computeIfAbsent(id, unused -> new Replicated()).await(session, server, online);
        } else if (replicated.containsKey(id) || showsThatAReplicaLeft(server, attached)) {
            throw new UnsafeWriteException(
                    "The Redis primary has lost its last replica, which could take over without this write. Reconnect"
                            + " a replica. If it is gone for good, run CONFIG SET repl-backlog-ttl 1 on the primary,"
                            + " and set it back once calls succeed."
                            + OPT_OUT,
                    null);
        }
    }

    /** Leaves out those that are still being sent a snapshot, which WAIT does not count. */
    private static int online(ServerInfo server, int attached) {
        int online = 0;
        for (int i = 0; i < attached; i++) {
            String replica = server.replication("slave" + i);
            // Some hosts give only the number.
            if (replica.contains("state=online")
                    || (replica.isEmpty() && server.replication("slave0").isEmpty())) {
                online++;
            }
        }
        return online;
    }

    /**
     * For a replica that left before this store saw it. A server has a backlog only after a replica attached, after it
     * was a replica itself, or after a backup tool fetched a snapshot, which is done with SYNC and not PSYNC.
     */
    private static boolean showsThatAReplicaLeft(ServerInfo server, int attached) {
        boolean promoted = !server.replication("second_repl_offset").equals("-1");
        if (promoted || !server.replication("repl_backlog_active").equals("1")) {
            return false;
        }
        // Each count alone can exceed the replicas that are in their first sync: Redis 8 sends PSYNC twice for one.
        return exceeds(server.field("commandstats", "cmdstat_psync").replaceAll("calls=|,.*", ""), attached)
                && exceeds(server.field("stats", "sync_full"), attached);
    }

    private static boolean exceeds(String count, int limit) {
        return !count.isEmpty() && Long.parseLong(count) > limit;
    }

    /**
     * While a primary's replicas do not answer, one caller at a time waits in full. If all did, they would hold every
     * connection of the pool, and the leases of running operations would end unrenewed.
     */
    private static final class Replicated {

        private final AtomicBoolean probing = new AtomicBoolean();
        private volatile boolean stalled;

        void await(Session session, ServerInfo server, int replicas) {
            boolean inAStall = stalled;
            boolean probe = inAStall && probing.compareAndSet(false, true);
            boolean inFull = probe || !inAStall;
            try {
                new Fixed(replicas, inFull ? TIMEOUT : TIMEOUT_IN_A_STALL).await(session, server);
                stalled = false;
            } catch (RuntimeException e) {
                if (inFull) {
                    stalled = true;
                }
                throw e;
            } finally {
                if (probe) {
                    probing.set(false);
                }
            }
        }
    }
}
