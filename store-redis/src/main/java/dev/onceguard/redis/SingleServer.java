package dev.onceguard.redis;

import java.util.Collection;
import java.util.List;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.RedisSentinelClient;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.exceptions.JedisRedirectionException;
import redis.clients.jedis.util.Pool;

/** One primary that holds every key, named by its address or found through Sentinel. */
final class SingleServer implements Topology {

    private final UnifiedJedis jedis;
    private final Node server;

    SingleServer(UnifiedJedis jedis) {
        this.jedis = jedis;
        this.server = jedis::pipelined;
    }

    @Override
    public Node primaryOf(byte[] key) {
        return server;
    }

    @Override
    public Node follow(JedisRedirectionException redirection, byte[] key) {
        throw new IllegalStateException(
                "The server is part of a cluster, so it needs a RedisClusterClient", redirection);
    }

    @Override
    public Collection<List<ScriptCall>> byPrimary(List<ScriptCall> calls) {
        return List.of(calls);
    }

    @Override
    public List<Node> primaries() {
        return List.of(server);
    }

    @Override
    public List<Node> nodes() {
        return List.of(server);
    }

    @Override
    public void reconnect() {
        if (jedis instanceof RedisClient client) {
            client.getPool().clear();
        } else if (jedis instanceof RedisSentinelClient client) {
            client.getPrimaryNodesConnectionMap().values().forEach(Pool::clear);
        }
    }
}
