package dev.onceguard.lettuce.internal;

import dev.onceguard.redis.internal.client.Deadline;
import io.lettuce.core.RedisClient;
import java.util.List;

/** One primary that holds every key. For each new connection, Lettuce resolves its name or asks Sentinel. */
final class SinglePrimaryClient extends LettuceClient {

    private final PooledNode server;

    SinglePrimaryClient(RedisClient client) {
        super(client);
        this.server = newNode(client::connect);
    }

    @Override
    public Node primaryOf(byte[] key) {
        return server;
    }

    @Override
    public List<Node> nodes() {
        return List.of(server);
    }

    @Override
    public void reconnect() {
        server.pool().clear();
    }

    @Override
    public Node follow(RuntimeException redirection, byte[] key, Deadline deadline) {
        throw new IllegalStateException(
                "The server is part of a cluster, so it needs a RedisClusterClient", redirection);
    }
}
