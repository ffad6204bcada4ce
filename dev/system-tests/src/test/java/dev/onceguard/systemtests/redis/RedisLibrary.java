package dev.onceguard.systemtests.redis;

import static dev.onceguard.systemtests.redis.Endpoint.HOST;

import dev.onceguard.lettuce.LettuceIdempotencyStore;
import dev.onceguard.redis.RedisIdempotencyStore;
import dev.onceguard.testservers.Sentinel;
import io.lettuce.core.RedisURI;
import java.time.Duration;
import java.util.Set;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.RedisSentinelClient;
import redis.clients.jedis.UnifiedJedis;

/** The clients that have a store. Each goes through the contract, the race across JVMs and the failovers. */
public enum RedisLibrary {
    JEDIS {
        @Override
        public ConnectedClient connect(Endpoint endpoint) {
            HostAndPort address = new HostAndPort(HOST, endpoint.port());
            UnifiedJedis jedis = switch (endpoint.kind()) {
                case SERVER -> RedisClient.create(address);
                case SENTINEL ->
                    RedisSentinelClient.builder()
                            .masterName(Sentinel.SERVICE)
                            .sentinels(Set.of(address))
                            .build();
                // Gives up sooner than a failover ends, so that callers meet the outage.
                case CLUSTER ->
                    RedisClusterClient.builder()
                            .nodes(Set.of(address))
                            .maxTotalRetriesDuration(Duration.ofMillis(500))
                            .build();
            };
            return new ConnectedClient(
                    () -> RedisIdempotencyStore.builder(jedis), RedisIdempotencyStore.Builder::build, jedis::close);
        }
    },

    LETTUCE {
        @Override
        public ConnectedClient connect(Endpoint endpoint) {
            RedisURI uri = endpoint.kind() == Endpoint.Kind.SENTINEL
                    ? RedisURI.Builder.sentinel(HOST, endpoint.port(), Sentinel.SERVICE)
                            .build()
                    : RedisURI.create(HOST, endpoint.port());
            if (endpoint.kind() == Endpoint.Kind.CLUSTER) {
                var client = io.lettuce.core.cluster.RedisClusterClient.create(uri);
                return new ConnectedClient(
                        () -> LettuceIdempotencyStore.builder(client),
                        LettuceIdempotencyStore.Builder::build,
                        client::shutdown);
            }
            var client = io.lettuce.core.RedisClient.create(uri);
            return new ConnectedClient(
                    () -> LettuceIdempotencyStore.builder(client),
                    LettuceIdempotencyStore.Builder::build,
                    client::shutdown);
        }
    },

    SPRING_DATA_ON_LETTUCE {
        @Override
        public ConnectedClient connect(Endpoint endpoint) {
            return SpringFactories.connect(SpringFactories.onLettuce(endpoint));
        }
    },

    SPRING_DATA_ON_JEDIS {
        @Override
        public ConnectedClient connect(Endpoint endpoint) {
            return SpringFactories.connect(SpringFactories.onJedis(endpoint));
        }
    };

    public abstract ConnectedClient connect(Endpoint endpoint);
}
