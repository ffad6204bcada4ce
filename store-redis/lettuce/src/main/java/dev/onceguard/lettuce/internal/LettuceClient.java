package dev.onceguard.lettuce.internal;

import static java.util.Objects.requireNonNull;

import dev.onceguard.internal.concurrent.DaemonThreads;
import dev.onceguard.redis.internal.client.Client;
import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisCommandInterruptedException;
import io.lettuce.core.RedisConnectionException;
import io.lettuce.core.RedisException;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.cluster.RedisClusterClient;
import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;

/** The adapter's entry, and what its two kinds share. */
public abstract class LettuceClient implements Client {

    /** For what Lettuce does only by blocking, with a timeout of a minute: connecting, and finding a cluster's nodes. */
    static final DaemonThreads THREADS = new DaemonThreads("onceguard-lettuce");

    /**
     * Nobody closes a store, so all on one client share their connections. The client keeps those alive, and each keeps its
     * adapter, so an entry lasts for as long as it has something to share.
     */
    private static final Map<AbstractRedisClient, WeakReference<Client>> ADAPTERS = new WeakHashMap<>();

    private final AtomicBoolean shutDown;

    LettuceClient(AbstractRedisClient client) {
        this.shutDown = shutdownFlagOf(client);
    }

    /** Takes a {@link RedisClient} or a {@link RedisClusterClient}. */
    public static Client of(AbstractRedisClient client) {
        synchronized (ADAPTERS) {
            WeakReference<Client> known = ADAPTERS.get(client);
            Client adapter = known == null ? null : known.get();
            if (adapter == null) {
                adapter = client instanceof RedisClusterClient cluster
                        ? new ClusterClient(cluster)
                        : new SinglePrimaryClient((RedisClient) client);
                ADAPTERS.put(client, new WeakReference<>(adapter));
            }
            return adapter;
        }
    }

    @Override
    public boolean isConnectionFailure(RuntimeException failure) {
        return failure instanceof RedisConnectionException;
    }

    final PooledNode newNode(Supplier<StatefulRedisConnection<String, String>> connect) {
        return new PooledNode(new ConnectionPool(() -> {
            requireRunning();
            Connection connection = new Connection(connect.get(), this);
            if (shutDown.get()) {
                // It opened too late for the client to close it.
                connection.close();
            }
            return connection;
        }));
    }

    /** A client on shared resources still connects after its shutdown, and nobody would close that connection. */
    final void requireRunning() {
        if (shutDown.get()) {
            throw new IllegalStateException("The Lettuce client has been shut down");
        }
    }

    /** Lettuce has no getter for it. Without it the store still works, but cannot refuse a call that comes too late. */
    private static AtomicBoolean shutdownFlagOf(AbstractRedisClient client) {
        try {
            Field flag = AbstractRedisClient.class.getDeclaredField("shutdown");
            flag.setAccessible(true);
            return (AtomicBoolean) requireNonNull(flag.get(client));
        } catch (ReflectiveOperationException | RuntimeException e) {
            return new AtomicBoolean();
        }
    }

    static RedisException interrupted(InterruptedException cause) {
        Thread.currentThread().interrupt();
        return new RedisCommandInterruptedException(cause);
    }
}
