package dev.onceguard.redis.spring;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.onceguard.redis.internal.jedis.JedisClient;
import java.time.Duration;
import java.util.Set;
import org.apache.commons.pool2.impl.GenericObjectPoolConfig;
import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisNode;
import org.springframework.data.redis.connection.RedisPassword;
import org.springframework.data.redis.connection.RedisSentinelConfiguration;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.jedis.JedisClientConfiguration;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.util.StringUtils;
import redis.clients.jedis.Connection;
import redis.clients.jedis.ConnectionPoolConfig;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.JedisClientConfig;
import redis.clients.jedis.JedisCluster;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.providers.ConnectionProvider;
import redis.clients.jedis.providers.PooledConnectionProvider;
import redis.clients.jedis.providers.SentineledConnectionProvider;

/** A Jedis client with a pool, also where the factory has none. */
@SuppressWarnings("deprecation") // Jedis 6 lacks what replaces these in 8.
final class JedisConnector implements Connector {

    private final JedisConnectionFactory factory;

    JedisConnector(RedisConnectionFactory factory) {
        this.factory = (JedisConnectionFactory) factory;
    }

    @Override
    public Connected connect() {
        RedisClusterConfiguration cluster = factory.getClusterConfiguration();
        UnifiedJedis jedis = cluster != null ? toCluster(cluster) : new UnifiedJedis(toPrimary(), 1, Duration.ZERO);
        return new Connected(JedisClient.of(jedis), jedis::close);
    }

    @Override
    public boolean isConnectionFailure(RuntimeException failure) {
        return failure instanceof JedisConnectionException;
    }

    private UnifiedJedis toCluster(RedisClusterConfiguration cluster) {
        Integer attempts = cluster.getMaxRedirects();
        return new JedisCluster(
                addresses(cluster.getClusterNodes()),
                config(0, cluster.getUsername(), cluster.getPassword()),
                attempts != null ? attempts : JedisCluster.DEFAULT_MAX_ATTEMPTS,
                pool());
    }

    private ConnectionProvider toPrimary() {
        RedisSentinelConfiguration sentinels = factory.getSentinelConfiguration();
        if (sentinels != null) {
            return new SentineledConnectionProvider(
                    requireNonNull(sentinels.getMaster(), "master").getName(),
                    config(sentinels.getDatabase(), sentinels.getUsername(), sentinels.getPassword()),
                    pool(),
                    addresses(sentinels.getSentinels()),
                    config(0, sentinels.getSentinelUsername(), sentinels.getSentinelPassword()));
        }
        RedisStandaloneConfiguration server = requireNonNull(factory.getStandaloneConfiguration());
        return new PooledConnectionProvider(
                new HostAndPort(server.getHostName(), server.getPort()),
                config(server.getDatabase(), server.getUsername(), server.getPassword()),
                pool());
    }

    private JedisClientConfig config(int database, @Nullable String user, RedisPassword password) {
        JedisClientConfiguration settings = factory.getClientConfiguration();
        DefaultJedisClientConfig.Builder config = DefaultJedisClientConfig.builder()
                .database(database)
                .user(StringUtils.hasLength(user) ? user : null)
                .password(password.map(String::new).orElse(null))
                .clientName(settings.getClientName().orElse(null))
                .connectionTimeoutMillis(millis(settings.getConnectTimeout()))
                .socketTimeoutMillis(millis(settings.getReadTimeout()))
                .ssl(settings.isUseSsl())
                .sslSocketFactory(settings.getSslSocketFactory().orElse(null))
                .sslParameters(settings.getSslParameters().orElse(null))
                .hostnameVerifier(settings.getHostnameVerifier().orElse(null));
        settings.getCustomizer().ifPresent(customizer -> customizer.customize(config));
        return config.build();
    }

    private GenericObjectPoolConfig<Connection> pool() {
        GenericObjectPoolConfig<Connection> pool = factory.getPoolConfig();
        return pool != null ? pool : new ConnectionPoolConfig();
    }

    private static Set<HostAndPort> addresses(Set<RedisNode> nodes) {
        return nodes.stream()
                .map(node -> new HostAndPort(node.getHost(), requireNonNull(node.getPort())))
                .collect(toSet());
    }

    private static int millis(Duration timeout) {
        return Math.toIntExact(timeout.toMillis());
    }
}
