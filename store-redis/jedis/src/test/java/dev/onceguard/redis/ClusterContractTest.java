package dev.onceguard.redis;

import static dev.onceguard.redis.Fixtures.clusterClientOf;

import dev.onceguard.testservers.Valkey;
import dev.onceguard.testservers.ValkeyCluster;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.UnifiedJedis;

class ClusterContractTest extends RedisContract {

    @AutoClose
    private static ValkeyCluster cluster;

    @AutoClose
    private final RedisClusterClient client = clusterClientOf(cluster);

    @BeforeAll
    static void startCluster() {
        cluster = ValkeyCluster.start(3, 0);
    }

    @Override
    List<Valkey> primaries() {
        return cluster.primaries();
    }

    @Override
    String scriptHeader() {
        return "#!lua flags=allow-cross-slot-keys\n";
    }

    @Override
    UnifiedJedis client() {
        return client;
    }
}
