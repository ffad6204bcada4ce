package dev.onceguard.redis;

import static java.lang.System.Logger.Level.DEBUG;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.exceptions.JedisException;

/**
 * Keeps operations from starting on a server that may evict. Every record has an expiry, so the volatile policies evict
 * them too.
 *
 * <p>All nodes are asked before the first claim, so that a wrong set-up shows at once and nothing is written. That
 * says nothing about a node that was down, took over or was reconfigured since, so each claim also asks its own server.
 */
final class EvictionCheck {

    private static final String SECTION = "memory";
    private static final String OPT_OUT = " If a key may run twice, build the store with acceptRerunsAfterEviction(),"
            + " or set onceguard.redis.accept-reruns-after-eviction in Spring Boot.";

    private final Topology topology;
    private final boolean wanted;
    private volatile boolean allNodesPassed;

    EvictionCheck(Topology topology, boolean wanted) {
        this.topology = topology;
        this.wanted = wanted;
    }

    void beforeClaims() {
        if (!allNodesPassed) {
            askAllNodes();
        }
    }

    /** Includes replicas, which evict once they are promoted. Throws the client's error if no node answers. */
    void askAllNodes() {
        if (wanted) {
            allNodesPassed = false;
            Deadline deadline = new Deadline(Lane.CALLERS);
            topology.resending(deadline, () -> askReachableNodes(deadline));
            allNodesPassed = true;
        }
    }

    private int askReachableNodes(Deadline deadline) {
        int answers = 0;
        JedisException failure = null;
        for (Node node : topology.nodes()) {
            try (Link link = node.open(deadline)) {
                String objection = objectionTo(link);
                if (objection != null) {
                    throw new IllegalStateException(objection);
                }
                answers++;
            } catch (JedisException e) {
                Log.write(DEBUG, "A server could not be asked for its eviction policy", e);
                failure = e;
            }
        }
        if (answers == 0 && failure != null) {
            throw failure;
        }
        return answers;
    }

    void queueQuestion(Link link) {
        if (wanted) {
            link.queueInfo(SECTION);
        }
    }

    /** For a claim that won, perhaps only because the key's record was evicted. */
    void confirm(Link link) {
        String objection = wanted ? objectionTo(link) : null;
        if (objection != null) {
            allNodesPassed = false;
            throw new UnsafeWriteException(objection, null);
        }
    }

    private static @Nullable String objectionTo(Link link) {
        Info memory = link.info(SECTION);
        String policy = memory.field("maxmemory_policy");
        String limit = memory.field("maxmemory");
        if (policy.isEmpty()) {
            policy = settingOrEmpty(link, "maxmemory-policy");
            limit = policy.isEmpty() ? limit : settingOrEmpty(link, "maxmemory");
        }
        if (policy.isEmpty()) {
            return "A Redis server does not show its maxmemory-policy, so it might evict records and let their"
                    + " operations run again. Allow INFO: ACL SETUSER <user> +info." + OPT_OUT;
        }
        if (policy.equals("noeviction") || limit.equals("0")) {
            return null;
        }
        return "A Redis server has a memory limit and maxmemory-policy " + policy + ", so it may evict records and"
                + " let their operations run again. Set maxmemory-policy noeviction on every node." + OPT_OUT;
    }

    private static String settingOrEmpty(Link link, String name) {
        try {
            return link.setting(name);
        } catch (JedisDataException e) {
            if (Info.isHidden(e)) {
                return "";
            }
            throw e;
        }
    }
}
