package dev.onceguard.redis;

import static java.util.Objects.requireNonNull;

import java.util.Collection;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.Connection;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.RedisSentinelClient;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.exceptions.JedisRedirectionException;
import redis.clients.jedis.util.Pool;

/** One primary that holds every key, named by its address or found through Sentinel. */
final class SingleServer implements Topology {

    private final UnifiedJedis jedis;
    private final Node server = this::open;
    private final AtomicReference<@Nullable PooledNode> current = new AtomicReference<>();

    SingleServer(UnifiedJedis jedis) {
        this.jedis = jedis;
    }

    @Override
    public Node primaryOf(byte[] key) {
        return server;
    }

    @Override
    public Node follow(JedisRedirectionException redirection, byte[] key, Deadline deadline) {
        throw new IllegalStateException(
                "The server is part of a cluster, so it needs a RedisClusterClient", redirection);
    }

    @Override
    public Collection<List<ScriptCall>> byPrimary(List<ScriptCall> calls, Deadline deadline) {
        return List.of(calls);
    }

    @Override
    public List<Node> primaries(Deadline deadline) {
        return List.of(server);
    }

    @Override
    public List<Node> nodes() {
        return List.of(server);
    }

    @Override
    public void reconnect() {
        Pool<Connection> pool = pool();
        if (pool != null) {
            pool.clear();
        }
    }

    /** A Sentinel client has a new pool after each failover. */
    private Link open(Deadline deadline) {
        Pool<Connection> pool = pool();
        if (pool == null) {
            return new Link(jedis.pipelined(), Loan.UNTIMED);
        }
        PooledNode node = current.updateAndGet(
                known -> known != null && known.pool().equals(pool) ? known : new PooledNode(pool));
        return requireNonNull(node).open(deadline);
    }

    private @Nullable Pool<Connection> pool() {
        try {
            if (jedis instanceof RedisSentinelClient client) {
                return client.getPrimaryNodesConnectionMap().values().iterator().next();
            }
            return jedis instanceof RedisClient client ? client.getPool() : null;
        } catch (ClassCastException e) {
            // How these clients say that they were built on a connection provider of the application's own.
            return null;
        }
    }
}
