package dev.onceguard.redis.spring;

import static java.util.Objects.requireNonNull;

import dev.onceguard.redis.internal.store.ScriptStore;
import dev.onceguard.redis.internal.store.StoreBuilder;
import dev.onceguard.store.IdempotencyStore;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationContextAware;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.Lifecycle;
import org.springframework.data.redis.connection.RedisConnectionFactory;

/**
 * Keeps records in the Redis or Valkey that a {@code LettuceConnectionFactory} or {@code JedisConnectionFactory} leads to: one
 * node, a primary under Sentinel, or a cluster. Thread-safe.
 *
 * <p>The store takes the factory's settings, and opens a few connections of its own with them. So it never holds up the
 * application's commands, joins its {@code MULTI} or reads from a replica. And it still records the operations that end during a
 * shutdown, when Spring has already stopped the factory.
 *
 * <p>It does not connect until it is used. Close it after its guard has shut down, as Spring does if both are beans.
 */
public final class SpringDataRedisIdempotencyStore extends ScriptStore
        implements IdempotencyStore, Lifecycle, ApplicationContextAware, AutoCloseable {

    private final OnDemandClient client;
    private volatile @Nullable ApplicationContext context;

    private SpringDataRedisIdempotencyStore(OnDemandClient client, Builder builder) {
        super(client, builder);
        this.client = client;
    }

    /**
     * Returns a store with the default settings.
     *
     * @throws IllegalArgumentException if the factory's settings do not tell where the primary is
     */
    public static SpringDataRedisIdempotencyStore create(RedisConnectionFactory factory) {
        return builder(factory).build();
    }

    /** Starts a store on this factory's server. */
    public static Builder builder(RedisConnectionFactory factory) {
        return new Builder(requireNonNull(factory, "factory"));
    }

    /** Lets {@link #stop()} tell a shutdown from a pause. Spring calls it. */
    @Override
    public void setApplicationContext(ApplicationContext context) {
        this.context = context;
    }

    /** Does nothing, since the next call connects. */
    @Override
    public void start() {}

    /**
     * Closes the connections once the calls under way have ended. A later call connects with the factory's settings of then.
     * In a context that is closing, they stay until {@link #close()}: results are still to come, and the nodes or credentials in
     * those settings may be out of date.
     */
    @Override
    public void stop() {
        if (!(context instanceof ConfigurableApplicationContext owner && owner.isClosed())) {
            client.disconnect();
        }
    }

    /** Returns whether the store was used since it last stopped. */
    @Override
    public boolean isRunning() {
        return client.isConnected();
    }

    /** Closes the connections for good, and leaves the factory open. */
    @Override
    public void close() {
        client.close();
    }

    /** Collects a store's settings. Not thread-safe. */
    public static final class Builder extends StoreBuilder<Builder> {

        private final RedisConnectionFactory factory;

        private Builder(RedisConnectionFactory factory) {
            this.factory = factory;
        }

        /**
         * Returns the store, without connecting.
         *
         * @throws IllegalArgumentException if a setting is out of its range or does not go with another, or if the factory's
         *     settings do not tell where the primary is
         */
        public SpringDataRedisIdempotencyStore build() {
            return new SpringDataRedisIdempotencyStore(new OnDemandClient(Connector.of(factory)), this);
        }
    }
}
