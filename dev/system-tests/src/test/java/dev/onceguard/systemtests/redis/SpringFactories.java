package dev.onceguard.systemtests.redis;

import static dev.onceguard.systemtests.redis.Endpoint.HOST;

import dev.onceguard.redis.spring.SpringDataRedisIdempotencyStore;
import dev.onceguard.testservers.Sentinel;
import io.lettuce.core.ReadFrom;
import io.lettuce.core.resource.ClientResources;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisSentinelConfiguration;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import redis.clients.jedis.Jedis;

/** Spring Data's factories, which need no start, since the store only takes their settings. */
final class SpringFactories {

    /** Shared, as Boot's are. Its threads are daemons. */
    private static final ClientResources RESOURCES = ClientResources.create();

    private SpringFactories() {}

    /** The application reads from replicas, which the store must not. */
    static RedisConnectionFactory onLettuce(Endpoint endpoint) {
        RedisConfiguration servers = switch (endpoint.kind()) {
            case SERVER -> server(endpoint);
            case SENTINEL -> sentinel(endpoint);
            case CLUSTER -> cluster(endpoint);
        };
        return new LettuceConnectionFactory(
                servers,
                LettuceClientConfiguration.builder()
                        .clientResources(RESOURCES)
                        .readFrom(ReadFrom.REPLICA_PREFERRED)
                        .build());
    }

    static RedisConnectionFactory onJedis(Endpoint endpoint) {
        return switch (endpoint.kind()) {
            case SERVER -> new JedisConnectionFactory(server(endpoint));
            case SENTINEL -> new JedisConnectionFactory(sentinel(endpoint));
            case CLUSTER -> new JedisConnectionFactory(cluster(endpoint));
        };
    }

    static ConnectedClient connect(RedisConnectionFactory factory) {
        List<SpringDataRedisIdempotencyStore> stores = new CopyOnWriteArrayList<>();
        return new ConnectedClient(
                () -> SpringDataRedisIdempotencyStore.builder(factory),
                builder -> {
                    SpringDataRedisIdempotencyStore store = builder.build();
                    stores.add(store);
                    return store;
                },
                () -> stores.forEach(SpringDataRedisIdempotencyStore::close));
    }

    private static RedisStandaloneConfiguration server(Endpoint endpoint) {
        return new RedisStandaloneConfiguration(HOST, endpoint.port());
    }

    private static RedisSentinelConfiguration sentinel(Endpoint endpoint) {
        return new RedisSentinelConfiguration().master(Sentinel.SERVICE).sentinel(HOST, endpoint.port());
    }

    /** Lists every node, since each store has a client of its own, and some are built after the first node has died. */
    private static RedisClusterConfiguration cluster(Endpoint endpoint) {
        try (Jedis first = new Jedis(HOST, endpoint.port())) {
            return new RedisClusterConfiguration(first.clusterNodes()
                    .lines()
                    .map(line -> line.split("[ @]", -1)[1])
                    .toList());
        }
    }
}
