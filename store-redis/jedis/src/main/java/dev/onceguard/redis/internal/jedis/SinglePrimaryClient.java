package dev.onceguard.redis.internal.jedis;

import static java.util.Objects.requireNonNull;

import dev.onceguard.redis.internal.client.Deadline;
import dev.onceguard.redis.internal.client.Session;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.Connection;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.providers.ConnectionProvider;
import redis.clients.jedis.providers.PooledConnectionProvider;
import redis.clients.jedis.providers.SentineledConnectionProvider;
import redis.clients.jedis.util.Pool;

/** One primary that holds every key, named by its address or found through Sentinel. */
final class SinglePrimaryClient extends JedisClient {

    private final UnifiedJedis jedis;
    private final @Nullable ConnectionProvider provider;
    private final Node server = this::open;
    private final AtomicReference<@Nullable PooledNode> current = new AtomicReference<>();

    SinglePrimaryClient(UnifiedJedis jedis, @Nullable ConnectionProvider provider) {
        this.jedis = jedis;
        this.provider = provider;
    }

    @Override
    public Node primaryOf(byte[] key) {
        return server;
    }

    @Override
    public Node follow(RuntimeException redirection, byte[] key, Deadline deadline) {
        throw new IllegalStateException(
                "The server is part of a cluster, so it needs a RedisClusterClient or a JedisCluster. In Spring Boot, set"
                        + " spring.data.redis.cluster.nodes.",
                redirection);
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
    private Session open(Deadline deadline) {
        Pool<Connection> pool = pool();
        if (pool == null) {
            return new PipelineSession(JedisVersions.pipelineOf(jedis));
        }
        PooledNode node = current.updateAndGet(
                known -> known != null && known.pool().equals(pool) ? known : new PooledNode(pool));
        return requireNonNull(node).open(deadline);
    }

    private @Nullable Pool<Connection> pool() {
        if (provider instanceof SentineledConnectionProvider sentinels) {
            return JedisVersions.poolOf(sentinels);
        }
        return provider instanceof PooledConnectionProvider pooled ? pooled.getPool() : null;
    }
}
