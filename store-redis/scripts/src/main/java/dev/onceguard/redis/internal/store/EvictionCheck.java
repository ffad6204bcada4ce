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
 * No answer is kept, since a policy can change between any two calls.
 */
final class EvictionCheck {

    private static final String NO_EVICTION = "noeviction";
    private static final String HIDDEN = "A Redis server does not show its maxmemory-policy, so it might evict"
            + " records and let their operations run again. Allow INFO: ACL SETUSER <user> +info.";
    private static final String EVICTS = "A Redis server has a memory limit and maxmemory-policy <policy>, so it may"
            + " evict records and let their operations run again. Set maxmemory-policy noeviction on every node.";
    private static final String OPT_OUT = " If a key may run twice, build the store with acceptRerunsAfterEviction(),"
            + " or set onceguard.redis.accept-reruns-after-eviction in Spring Boot.";

    private final Client client;
    final boolean wanted;
    private volatile boolean allNodesPassed;

    /** Whether every node showed noeviction through CONFIG, which takes a server a tenth of the time that INFO does. */
    private volatile boolean configSuffices;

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
        boolean shownByConfig = true;
        RuntimeException failure = null;
        for (Node node : client.nodes()) {
            try (Session session = node.open(deadline)) {
                ServerInfo server = new ServerInfo(session);
                confirm(server);
                answered = true;
                shownByConfig =
                        shownByConfig && server.setting(ServerInfo.POLICY).equals(NO_EVICTION);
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
        configSuffices = shownByConfig && failure == null;
        return true;
    }

    /** What to ask the server along with claims. */
    String topic() {
        return configSuffices ? ServerInfo.POLICY : ServerInfo.MEMORY;
    }

    /** For claims that won, perhaps only because their keys' records were evicted. */
    void afterClaims(ServerInfo server) {
        if (wanted && !server.policySentAlong().equals(NO_EVICTION)) {
            configSuffices = false;
            confirm(server);
        }
    }

    private void confirm(ServerInfo server) {
        String policy = server.field(ServerInfo.MEMORY, "maxmemory_policy");
        String limit = server.field(ServerInfo.MEMORY, "maxmemory");
        if (policy.isEmpty()) {
            policy = server.setting(ServerInfo.POLICY);
            limit = policy.isEmpty() ? limit : server.setting("maxmemory");
        }
        if (policy.isEmpty() || !(policy.equals(NO_EVICTION) || limit.equals("0"))) {
            allNodesPassed = false;
            throw new UnsafeWriteException(
                    (policy.isEmpty() ? HIDDEN : EVICTS.replace("<policy>", policy)) + OPT_OUT, null);
        }
    }
}
