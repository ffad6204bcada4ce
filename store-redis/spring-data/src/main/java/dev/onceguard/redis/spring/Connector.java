package dev.onceguard.redis.spring;

import dev.onceguard.redis.internal.client.Client;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.data.redis.connection.RedisConnectionFactory;

/** Makes clients with a factory's settings. Each kind names its library only in its own class, since the other may be absent. */
interface Connector {

    String REMEDY = " In Spring Boot, set onceguard.redis.url to the primary. Or build a LettuceIdempotencyStore or a"
            + " RedisIdempotencyStore on a client of it.";

    /** A subclass, or a proxy whose target changes, may lead elsewhere than its settings say, which by default is localhost. */
    static Connector of(RedisConnectionFactory factory) {
        if (AopProxyUtils.getSingletonTarget(factory) instanceof RedisConnectionFactory target) {
            return of(target);
        }
        String type = factory.getClass().getName();
        return switch (type) {
            case "org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory" ->
                new LettuceConnector(factory);
            case "org.springframework.data.redis.connection.jedis.JedisConnectionFactory" ->
                new JedisConnector(factory);
            default ->
                throw new IllegalArgumentException("Onceguard cannot tell which server a " + type + " leads to. It"
                        + " knows LettuceConnectionFactory and JedisConnectionFactory, without subclasses." + REMEDY);
        };
    }

    /** May ask a Sentinel or a cluster for its nodes, within the factory's timeouts. */
    Connected connect();

    boolean isConnectionFailure(RuntimeException failure);

    /** A client that is the store's to close. */
    record Connected(Client client, Runnable closer) {}
}
