package dev.onceguard.redis.internal.store;

import static java.lang.System.Logger.Level.DEBUG;

import dev.onceguard.internal.Log;
import dev.onceguard.redis.internal.client.Client;
import dev.onceguard.redis.internal.client.Client.Node;
import dev.onceguard.redis.internal.client.Deadline;
import dev.onceguard.redis.internal.client.Deadline.Priority;
import dev.onceguard.redis.internal.client.Session;

/**
 * Keeps operations from starting on a server that may evict. Every record has an expiry, so the volatile policies evict
 * them too.
 *
 * <p>All nodes are asked before the first claim, so that a wrong set-up shows at once and nothing is written. That
 * says nothing about a node that was down, took over or was reconfigured since, so each claim also asks its own server.
 */
final class EvictionCheck {

    private static final String HIDDEN = "A Redis server does not show its maxmemory-policy, so it might evict"
            + " records and let their operations run again. Allow INFO: ACL SETUSER <user> +info.";
    private static final String EVICTS = "A Redis server has a memory limit and maxmemory-policy <policy>, so it may"
            + " evict records and let their operations run again. Set maxmemory-policy noeviction on every node.";
    private static final String OPT_OUT = " If a key may run twice, build the store with acceptRerunsAfterEviction(),"
            + " or set onceguard.redis.accept-reruns-after-eviction in Spring Boot.";

    private final Client client;
    final boolean wanted;
    private volatile boolean allNodesPassed;

    EvictionCheck(Client client, boolean wanted) {
        this.client = client;
        this.wanted = wanted;
    }

    /** Includes replicas, which evict once they are promoted. Throws the client's error if no node answers. */
    void beforeClaims() {
        if (wanted && !allNodesPassed) {
            Deadline deadline = new Deadline(Priority.CALLERS);
            allNodesPassed = Failover.resending(client, deadline, () -> askReachableNodes(deadline), () -> {});
        }
    }

    /** Asks again, and lets servers that are out of reach pass. */
    void atStartUp() {
        allNodesPassed = false;
        try {
            beforeClaims();
        } catch (UnsafeWriteException e) {
            throw e;
        } catch (RuntimeException e) {
            Log.write(DEBUG, "No server could be asked for its eviction policy", e);
        }
    }

    private boolean askReachableNodes(Deadline deadline) {
        boolean answered = false;
        RuntimeException failure = null;
        for (Node node : client.nodes()) {
            try (Session session = node.open(deadline)) {
                confirm(new ServerInfo(session));
                answered = true;
            } catch (UnsafeWriteException e) {
                throw e;
            } catch (RuntimeException e) {
                Log.write(DEBUG, "A server could not be asked for its eviction policy", e);
                failure = e;
            }
        }
        if (!answered && failure != null) {
            throw failure;
        }
        return true;
    }

    /** Also for each claim that won, perhaps only because the key's record was evicted. */
    void confirm(ServerInfo server) {
        if (!wanted) {
            return;
        }
        String policy = server.field(ServerInfo.MEMORY, "maxmemory_policy");
        String limit = server.field(ServerInfo.MEMORY, "maxmemory");
        if (policy.isEmpty()) {
            policy = server.setting("maxmemory-policy");
            limit = policy.isEmpty() ? limit : server.setting("maxmemory");
        }
        if (policy.isEmpty() || !(policy.equals("noeviction") || limit.equals("0"))) {
            allNodesPassed = false;
            throw new UnsafeWriteException(
                    (policy.isEmpty() ? HIDDEN : EVICTS.replace("<policy>", policy)) + OPT_OUT, null);
        }
    }
}
