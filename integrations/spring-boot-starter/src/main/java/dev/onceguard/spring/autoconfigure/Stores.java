package dev.onceguard.spring.autoconfigure;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.spring.internal.SetupException;
import dev.onceguard.spring.internal.Types;
import dev.onceguard.store.IdempotencyStore;
import javax.sql.DataSource;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.util.ClassUtils;
import org.springframework.util.unit.DataSize;

/** The stores that the starter can create, in the order in which they are tried. */
final class Stores {

    /** Not a DataSource bean, whose transaction manager would compete with the reactive one. */
    private static final String R2DBC_ADVICE =
            "Add spring-boot-starter-jdbc and your JDBC driver, and define a bean that returns"
                    + " JdbcIdempotencyStore.create(DataSourceBuilder.create().url(jdbcUrl).build()).";

    private static final String PROPERTY = "onceguard.store";
    static final String REDIS_ADVICE =
            "Add spring-boot-starter-data-redis, and configure spring.data.redis or onceguard.redis.url.";

    private static final String MONGO_STORE = "dev.onceguard.mongodb.MongoIdempotencyStore";
    private static final String MONGO_ADVICE =
            "Add onceguard-store-mongodb and spring-boot-starter-data-mongodb, or define a MongoIdempotencyStore bean.";

    private Stores() {}

    static boolean joinsTransactions(IdempotencyStore store, OnceguardProperties properties) {
        return store.unwrap(JdbcIdempotencyStore.class).isPresent()
                ? properties.jdbc().joinTransactions()
                : ClassUtils.isPresent(MONGO_STORE, null)
                        && store.unwrap(ClassUtils.resolveClassName(MONGO_STORE, null))
                                .isPresent();
    }

    static SetupException missing(OnceguardProperties properties) {
        if (properties.store() == OnceguardProperties.Store.MONGODB) {
            return new SetupException(
                    "onceguard.store is mongodb, but Onceguard cannot reach a MongoDB.", MONGO_ADVICE);
        }
        return properties.store() == OnceguardProperties.Store.JDBC
                ? new SetupException(
                        "onceguard.store is jdbc, but the application has no DataSource.",
                        "Configure spring.datasource. With R2DBC: " + R2DBC_ADVICE)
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

    /** A URL is for Onceguard alone, and so comes before the application's clients. */
    @Configuration(proxyBeanMethods = false)
    @ConditionalOnProperty(name = PROPERTY, havingValue = "redis", matchIfMissing = true)
    @Import({
        RedisStores.JedisAtUrl.class,
        RedisStores.LettuceAtUrl.class,
        RedisStores.JedisBean.class,
        RedisStores.SpringData.class
    })
    static class Redis {}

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
                if (Types.hasBean(beans, "com.mongodb.client.MongoClient")
                        || Types.hasBean(beans, "com.mongodb.reactivestreams.client.MongoClient")) {
                    throw new SetupException(
                            "The application uses MongoDB, but Onceguard cannot reach it, and will not use memory in its place.",
                            MONGO_ADVICE + " Or set onceguard.store=memory.");
                }
                if (Types.hasBean(beans, "io.r2dbc.spi.ConnectionFactory")) {
                    throw new SetupException(
                            "Onceguard keeps its records over JDBC, and beside R2DBC, Boot makes no DataSource from spring.datasource.",
                            R2DBC_ADVICE + " Or use Redis. If memory is meant, set onceguard.store=memory.");
                }
                throw new SetupException(
                        "Onceguard found no DataSource and no Redis client. In memory, a retry would run again after a restart, or on a second instance.",
                        "Configure spring.datasource, or spring.data.redis with spring-boot-starter-data-redis. If memory is meant, set onceguard.store=memory.");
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
