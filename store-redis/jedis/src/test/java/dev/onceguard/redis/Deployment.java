package dev.onceguard.redis;

import static dev.onceguard.redis.Fixtures.eventually;

import dev.onceguard.testservers.Sentinel;
import dev.onceguard.testservers.Valkey;
import dev.onceguard.testservers.ValkeyCluster;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.RedisSentinelClient;
import redis.clients.jedis.UnifiedJedis;

/** One primary, a client of it with the default settings, and threads to call it on. */
final class Deployment implements AutoCloseable {

    enum Kind {
        SINGLE,
        SENTINEL,
        CLUSTER
    }

    private static final int POOL_SIZE = 8;

    final Valkey primary;
    final UnifiedJedis client;
    final ExecutorService threads = Executors.newCachedThreadPool();
    private final Runnable stopOthers;

    Deployment(Kind kind) {
        if (kind == Kind.CLUSTER) {
            ValkeyCluster cluster = ValkeyCluster.start(1, 0);
            primary = cluster.primaries().get(0);
            client = Fixtures.clusterClientOf(cluster);
            stopOthers = cluster::close;
        } else if (kind == Kind.SENTINEL) {
            primary = Valkey.start();
            Valkey replica = Valkey.replicaOf(primary);
            Sentinel sentinel = Sentinel.watching(primary);
            client = RedisSentinelClient.builder()
                    .masterName(Sentinel.SERVICE)
                    .sentinels(Set.of(
                            new HostAndPort("127.0.0.1", sentinel.address().getPort())))
                    .build();
            stopOthers = () -> {
                sentinel.close();
                replica.close();
            };
        } else {
            primary = Valkey.start();
            client = Fixtures.clientOf(primary);
            stopOthers = () -> {};
        }
    }

    <T> List<Future<T>> start(int count, IntFunction<T> call) {
        return IntStream.range(0, count)
                .mapToObj(i -> threads.submit(() -> call.apply(i)))
                .toList();
    }

    /** Blocks every connection of the client's pool, as a consumer of a queue does. */
    void drainPool() {
        start(POOL_SIZE, i -> client.blpop(0, "jobs"));
        eventually(() -> primary.ask(admin -> admin.info("clients")).contains("blocked_clients:" + POOL_SIZE));
    }

    void refillPool() {
        IntStream.range(0, POOL_SIZE).forEach(i -> primary.ask(admin -> admin.lpush("jobs", "job")));
    }

    @Override
    public void close() {
        threads.shutdownNow();
        client.close();
        stopOthers.run();
        primary.close();
    }
}
