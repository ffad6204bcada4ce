package dev.onceguard.redis.spring;

import static java.util.Objects.requireNonNull;

import dev.onceguard.lettuce.internal.LettuceClient;
import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.RedisConnectionException;
import java.lang.reflect.Method;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.util.ReflectionUtils;

/**
 * A second Lettuce client, which the factory makes as it made its own, and on the same threads if it was given any.
 *
 * <p>The factory's getters will not do for that. Depending on its constructor they hide the user's name, and for a static list
 * of servers they report localhost.
 */
final class LettuceConnector implements Connector {

    private final LettuceConnectionFactory factory;
    private final Method createClient;

    LettuceConnector(RedisConnectionFactory factory) {
        this.factory = (LettuceConnectionFactory) factory;
        if (new DirectFieldAccessor(factory).getPropertyValue("configuration")
                instanceof RedisStaticMasterReplicaConfiguration) {
            throw new IllegalArgumentException(
                    "The factory has a static list of a primary and its replicas, which does not say where writes go"
                            + " after a failover." + REMEDY);
        }
        createClient = requireNonNull(ReflectionUtils.findMethod(LettuceConnectionFactory.class, "createClient"));
        ReflectionUtils.makeAccessible(createClient);
    }

    @Override
    public Connected connect() {
        AbstractRedisClient client =
                (AbstractRedisClient) requireNonNull(ReflectionUtils.invokeMethod(createClient, factory));
        LettuceClientConfiguration settings = factory.getClientConfiguration();
        return new Connected(
                LettuceClient.of(client),
                () -> client.shutdown(settings.getShutdownQuietPeriod(), settings.getShutdownTimeout()));
    }

    @Override
    public boolean isConnectionFailure(RuntimeException failure) {
        return failure instanceof RedisConnectionException;
    }
}
