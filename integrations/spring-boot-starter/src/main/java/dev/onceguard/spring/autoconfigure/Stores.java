package dev.onceguard.spring.autoconfigure;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.redis.RedisIdempotencyStore;
import dev.onceguard.spring.internal.SetupException;
import dev.onceguard.spring.internal.Types;
import dev.onceguard.store.IdempotencyStore;
import javax.sql.DataSource;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.util.unit.DataSize;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.UnifiedJedis;

/** The stores that the starter can create, in the order in which they are tried. */
final class Stores {

    private static final String PROPERTY = "onceguard.store";
    private static final String REDIS_ADVICE =
            "Add dev.onceguard:onceguard-store-redis, and set onceguard.redis.url or define a UnifiedJedis bean.";

    private Stores() {}

    static SetupException missing(OnceguardProperties properties) {
        return properties.store() == OnceguardProperties.Store.JDBC
                ? new SetupException(
                        "onceguard.store is jdbc, but the application has no DataSource.",
                        "Configure spring.datasource.")
                : new SetupException("Onceguard has no Redis client to keep its records with.", REDIS_ADVICE);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnMissingBean({IdempotencyStore.class, IdempotencyGuard.class})
    @Conditional(JdbcIsWanted.class)
    @ConditionalOnBean(DataSource.class)
    static class Jdbc {

        @Bean
        StoreConnections onceguardConnections(ObjectProvider<DataSource> sources, ListableBeanFactory beans) {
            DataSource source = sources.getIfUnique(() -> {
                throw new SetupException(
                        "The application has several DataSources, and Onceguard cannot tell which is for its records.",
                        "Mark one as @Primary, or define a JdbcIdempotencyStore bean.");
            });
            return StoreConnections.of(source, beans);
        }

        @Bean
        JdbcIdempotencyStore idempotencyStore(StoreConnections connections, OnceguardProperties properties) {
            JdbcIdempotencyStore.Builder store = JdbcIdempotencyStore.builder(connections.source())
                    .table(properties.jdbc().table());
            Boolean mergeCalls = properties.jdbc().mergeCalls();
            return (mergeCalls == null ? store : store.mergeCalls(mergeCalls)).build();
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(RedisIdempotencyStore.class)
    @ConditionalOnMissingBean({IdempotencyStore.class, IdempotencyGuard.class})
    @ConditionalOnProperty(name = PROPERTY, havingValue = "redis", matchIfMissing = true)
    static class Redis {

        /** Not a UnifiedJedis bean, which the application would take for its own. */
        record Client(UnifiedJedis jedis, Runnable closer) implements AutoCloseable {
            @Override
            public void close() {
                closer.run();
            }
        }

        @Bean
        @ConditionalOnProperty("onceguard.redis.url")
        Client onceguardRedisAtUrl(OnceguardProperties properties) {
            UnifiedJedis own =
                    RedisClient.create(requireNonNull(properties.redis().url()));
            return new Client(own, own::close);
        }

        @Bean
        @ConditionalOnBean(UnifiedJedis.class)
        @ConditionalOnMissingBean
        Client onceguardRedisOfApplication(UnifiedJedis jedis) {
            return new Client(jedis, () -> {});
        }

        @Bean
        @ConditionalOnBean(Client.class)
        RedisIdempotencyStore idempotencyStore(Client client, OnceguardProperties properties) {
            OnceguardProperties.Redis settings = properties.redis();
            RedisIdempotencyStore.Builder builder =
                    RedisIdempotencyStore.builder(client.jedis()).keyPrefix(settings.keyPrefix());
            if (settings.acceptRerunsAfterEviction()) {
                builder.acceptRerunsAfterEviction();
            }
            if (settings.acceptRerunsAfterFailover()) {
                builder.acceptRerunsAfterFailover();
            }
            RedisIdempotencyStore store = builder.build();
            store.checkEviction();
            return store;
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnMissingBean({IdempotencyStore.class, IdempotencyGuard.class})
    @ConditionalOnProperty(name = PROPERTY, havingValue = "memory", matchIfMissing = true)
    static class Memory {

        @Bean
        CaffeineIdempotencyStore idempotencyStore(OnceguardProperties properties, ListableBeanFactory beans) {
            if (properties.store() == null) {
                if (properties.redis().url() != null
                        || Types.hasBean(beans, "org.springframework.data.redis.connection.RedisConnectionFactory")
                        || Types.hasBean(beans, "redis.clients.jedis.UnifiedJedis")) {
                    throw new SetupException(
                            "The application uses Redis, but Onceguard cannot reach it, and will not use memory in its place.",
                            REDIS_ADVICE + " Or set onceguard.store=memory.");
                }
                throw new SetupException(
                        "Onceguard found no DataSource and no Redis client. In memory, a retry would run again after a restart, or on a second instance.",
                        "Configure spring.datasource or onceguard.redis.url. If memory is meant, set onceguard.store=memory.");
            }
            CaffeineIdempotencyStore.Builder store = CaffeineIdempotencyStore.builder();
            DataSize size = properties.memory().maxSize();
            return (size == null ? store : store.maximumBytes(size.toBytes())).build();
        }
    }

    /** A Redis URL is set for Onceguard alone, and so says more than a DataSource does. */
    static final class JdbcIsWanted implements Condition {
        @Override
        public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
            String store = context.getEnvironment().getProperty(PROPERTY);
            return store != null
                    ? store.equalsIgnoreCase("jdbc")
                    : !context.getEnvironment().containsProperty("onceguard.redis.url");
        }
    }
}
