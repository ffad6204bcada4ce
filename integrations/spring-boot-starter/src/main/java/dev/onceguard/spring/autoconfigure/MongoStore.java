package dev.onceguard.spring.autoconfigure;

import com.mongodb.MongoException;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.mongodb.MongoIdempotencyStore;
import dev.onceguard.spring.internal.SetupException;
import dev.onceguard.store.IdempotencyStore;
import org.apache.commons.logging.LogFactory;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.core.SimpleMongoClientDatabaseFactory;

/** The store in the database of Spring Data MongoDB. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass({MongoDatabaseFactory.class, MongoIdempotencyStore.class})
@ConditionalOnProperty(name = "onceguard.store", havingValue = "mongodb", matchIfMissing = true)
@ConditionalOnMissingBean({IdempotencyStore.class, IdempotencyGuard.class})
@ConditionalOnBean(MongoDatabaseFactory.class)
final class MongoStore {

    @Bean
    MongoIdempotencyStore idempotencyStore(
            ObjectProvider<MongoDatabaseFactory> factories, OnceguardProperties properties) {
        if (properties.store() == null && properties.redis().url() != null) {
            throw Stores.missing(properties);
        }
        MongoDatabaseFactory factory = factories.getIfUnique(() -> {
            throw new SetupException(
                    "The application has several MongoDatabaseFactories, and Onceguard cannot tell which is for its records.",
                    "Mark one as @Primary, or define a MongoIdempotencyStore bean.");
        });
        if (AopProxyUtils.ultimateTargetClass(factory) != SimpleMongoClientDatabaseFactory.class) {
            throw new SetupException(
                    "The application's MongoDatabaseFactory may pick a database per tenant. Onceguard keeps its records in one, where tenants could get each other's answers.",
                    "Define a MongoIdempotencyStore bean on one database, and put the tenant in each scope.");
        }
        MongoIdempotencyStore store = MongoIdempotencyStore.create(factory.getMongoDatabase());
        try {
            store.migrate();
        } catch (MongoException e) {
            // Boot starts without its MongoDB, and the store is right without its indexes.
            LogFactory.getLog(MongoStore.class)
                    .warn(
                            "Onceguard could not create its TTL indexes, so only purges free space until the next start",
                            e);
        }
        return store;
    }
}
