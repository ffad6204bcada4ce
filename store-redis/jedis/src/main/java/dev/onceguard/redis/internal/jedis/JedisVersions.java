package dev.onceguard.redis.internal.jedis;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.net.Socket;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.AbstractPipeline;
import redis.clients.jedis.Connection;
import redis.clients.jedis.ConnectionPool;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.exceptions.JedisException;
import redis.clients.jedis.providers.ConnectionProvider;
import redis.clients.jedis.providers.SentineledConnectionProvider;
import redis.clients.jedis.util.Pool;

/**
 * What Jedis 6, 7 and 8 do not offer under one signature. Spring Boot chooses the version for many applications, so the rest of
 * the adapter names only what all three have. A private field is read only in the versions that lack a method for it.
 */
final class JedisVersions {

    private static final Field PROVIDER = field(UnifiedJedis.class, "provider");
    private static final @Nullable Field SOCKET = fieldUnlessDeclared(Connection.class, "socket", "forceDisconnect");
    private static final @Nullable Field SENTINELS_POOL =
            fieldUnlessDeclared(SentineledConnectionProvider.class, "pool", "getConnectionMap");

    private JedisVersions() {}

    /** The classes of the clients were replaced between 6 and 8, and those of their providers were not. */
    static @Nullable ConnectionProvider providerOf(UnifiedJedis jedis) {
        return (ConnectionProvider) read(PROVIDER, jedis);
    }

    /** It is a new one after each failover. */
    static Pool<Connection> poolOf(SentineledConnectionProvider provider) {
        return SENTINELS_POOL == null
                ? provider.getConnectionMap().values().iterator().next()
                : (ConnectionPool) requireNonNull(read(SENTINELS_POOL, provider));
    }

    /** Without the flush of {@code disconnect()}, which would wait behind the very write that is to be ended. */
    static void closeSocket(Connection connection) throws IOException {
        if (SOCKET == null) {
            connection.forceDisconnect();
        } else if (read(SOCKET, connection) instanceof Socket socket) {
            socket.close();
        }
    }

    /** Jedis 6 declares another return type. */
    static AbstractPipeline pipelineOf(UnifiedJedis jedis) {
        try {
            return (AbstractPipeline) UnifiedJedis.class.getMethod("pipelined").invoke(jedis);
        } catch (InvocationTargetException e) {
            throw e.getCause() instanceof RuntimeException failure ? failure : new JedisException(e.getCause());
        } catch (ReflectiveOperationException e) {
            throw unsupported(e);
        }
    }

    /** By name, since no version has both. */
    static boolean switchesDatabases(@Nullable ConnectionProvider provider) {
        return extendsNamed(provider, "MultiDbConnectionProvider")
                || extendsNamed(provider, "MultiClusterPooledConnectionProvider");
    }

    /** Only Jedis 6 has this. */
    static boolean shardsByItself(@Nullable ConnectionProvider provider) {
        return extendsNamed(provider, "ShardedConnectionProvider");
    }

    private static boolean extendsNamed(@Nullable Object object, String simpleName) {
        Class<?> type = object == null ? null : object.getClass();
        while (type != null && !type.getSimpleName().equals(simpleName)) {
            type = type.getSuperclass();
        }
        return type != null;
    }

    private static @Nullable Field fieldUnlessDeclared(Class<?> type, String field, String method) {
        boolean declared = Arrays.stream(type.getDeclaredMethods())
                .anyMatch(each -> each.getName().equals(method));
        return declared ? null : field(type, field);
    }

    private static Field field(Class<?> type, String name) {
        try {
            Field field = type.getDeclaredField(name);
            field.setAccessible(true);
            return field;
        } catch (NoSuchFieldException e) {
            throw unsupported(e);
        }
    }

    private static @Nullable Object read(Field field, Object owner) {
        try {
            return field.get(owner);
        } catch (IllegalAccessException e) {
            throw unsupported(e);
        }
    }

    private static IllegalStateException unsupported(ReflectiveOperationException cause) {
        return new IllegalStateException("Onceguard does not know this version of Jedis. Use 6, 7 or 8.", cause);
    }
}
