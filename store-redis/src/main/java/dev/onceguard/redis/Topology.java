package dev.onceguard.redis;

import static java.lang.System.Logger.Level.DEBUG;

import java.util.Collection;
import java.util.List;
import java.util.function.Supplier;
import redis.clients.jedis.JedisCluster;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.exceptions.JedisRedirectionException;

/** The servers behind a client, and which of them holds a key. */
interface Topology {

    int MOST_TRIES_ON_REPLICAS = 4;

    @SuppressWarnings("deprecation") // JedisCluster is still what many applications have.
    static Topology of(UnifiedJedis jedis) {
        if (jedis instanceof RedisClusterClient client) {
            return new Cluster(jedis, client::getClusterNodes, client::refreshClusterTopology);
        }
        if (jedis instanceof JedisCluster client) {
            return new Cluster(jedis, client::getClusterNodes, client::refreshClusterTopology);
        }
        return new SingleServer(jedis);
    }

    /** The primary that holds the key, as far as is known each time that it is opened. */
    Node primaryOf(byte[] key);

    /** The node to which a call for this key was redirected. */
    Node follow(JedisRedirectionException redirection, byte[] key, Deadline deadline);

    /** Groups the calls by the primary of their key. */
    Collection<List<ScriptCall>> byPrimary(List<ScriptCall> calls, Deadline deadline);

    /** Says that a call was redirected, so that later ones are grouped afresh. */
    default void slotsMayHaveMoved() {}

    List<Node> primaries(Deadline deadline);

    /** Every node that the client knows, replicas too. */
    List<Node> nodes();

    /** Drops idle connections: after a restart all of them are stale, and not just the one that showed it. */
    void reconnect();

    /** Waits out a failover of the key's primary, until the deadline or until the client stops trying. */
    default void awaitPrimaryOf(byte[] key, Deadline deadline) {}

    /** Does the work, and does it again on a new connection if this one breaks or leads to a replica. */
    default <T> T resending(Deadline deadline, Supplier<T> work) {
        return resending(deadline, work, () -> {});
    }

    default <T> T resending(Deadline deadline, Supplier<T> work, Runnable afterBreak) {
        boolean broke = false;
        for (int tries = 1; ; tries++) {
            try {
                return work.get();
            } catch (JedisConnectionException e) {
                if (broke) {
                    throw e;
                }
                broke = true;
                tryReconnect();
                if (deadline.isOver()) {
                    throw e;
                }
                afterBreak.run();
            } catch (JedisDataException e) {
                // More than one resend: connections that were in use come back to the pool after it was emptied.
                if (!Demotion.isShownBy(e) || tries >= MOST_TRIES_ON_REPLICAS) {
                    throw e;
                }
                tryReconnect();
            }
        }
    }

    private void tryReconnect() {
        try {
            reconnect();
        } catch (RuntimeException e) {
            Log.write(DEBUG, "The client's idle connections could not be dropped", e);
        }
    }
}
