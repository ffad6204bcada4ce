package dev.onceguard.redis;

import static dev.onceguard.redis.Fixtures.addressOf;

import dev.onceguard.testservers.Valkey;
import java.time.Duration;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Connection;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.providers.ConnectionProvider;
import redis.clients.jedis.providers.PooledConnectionProvider;

/** A name that is pointed at another server, as a failover does in DNS. Open connections stay where they are. */
final class MovingAddress {

    private volatile HostAndPort target;

    MovingAddress(Valkey first) {
        target = addressOf(first);
    }

    void moveTo(Valkey server) {
        target = addressOf(server);
    }

    RedisClient connect() {
        return RedisClient.builder().hostAndPort(target).clientConfig(config()).build();
    }

    /** A client that does not show its pool. */
    @SuppressWarnings("deprecation")
    UnifiedJedis connectThroughProvider() {
        return new UnifiedJedis(
                new OwnProvider(new PooledConnectionProvider(target, config())), 1, Duration.ofSeconds(10));
    }

    private DefaultJedisClientConfig config() {
        return DefaultJedisClientConfig.builder()
                .hostAndPortMapper(name -> target)
                .build();
    }

    private record OwnProvider(PooledConnectionProvider pool) implements ConnectionProvider {
        @Override
        public Connection getConnection() {
            return pool.getConnection();
        }

        @Override
        public Connection getConnection(CommandArguments arguments) {
            return pool.getConnection();
        }

        @Override
        public void close() {
            pool.close();
        }
    }
}
