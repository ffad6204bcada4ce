package dev.onceguard.spring;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyListener;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.spring.internal.transaction.SpringTransactions;
import dev.onceguard.store.IdempotencyStore;
import javax.sql.DataSource;
import org.apache.commons.logging.LogFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigureOrder;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.sql.init.dependency.DependsOnDatabaseInitialization;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.Lazy;
import org.springframework.context.annotation.Role;
import org.springframework.core.Ordered;

/** Configures an {@link IdempotencyGuard} from the {@code onceguard.*} properties, and makes {@link Idempotent} work. */
@AutoConfiguration(
        afterName = {
            "org.springframework.boot.autoconfigure.jdbc.DataSourceAutoConfiguration",
            "org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration"
        })
@AutoConfigureOrder(Ordered.LOWEST_PRECEDENCE)
@EnableConfigurationProperties(OnceguardProperties.class)
@Import({Stores.Jdbc.class, Stores.Redis.class, Stores.Memory.class, WebConfiguration.class, Monitoring.class})
public final class OnceguardAutoConfiguration {

    private OnceguardAutoConfiguration() {}

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static IdempotentPostProcessor idempotentPostProcessor(ConfigurableListableBeanFactory beans) {
        return new IdempotentPostProcessor(new Operations(beans));
    }

    /** It has no order, and so comes after all that have one. */
    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static BeanPostProcessor idempotentAdviceOrder(IdempotentPostProcessor annotations) {
        return new BeanPostProcessor() {
            @Override
            public Object postProcessAfterInitialization(Object bean, String name) {
                annotations.moveInnermost(bean);
                return bean;
            }
        };
    }

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static GuardShutdown onceguardShutdown(ConfigurableListableBeanFactory beans) {
        return new GuardShutdown(beans);
    }

    @Bean
    SpringTransactions onceguardTransactions(ObjectProvider<DataSource> dataSource, OnceguardProperties properties) {
        return new SpringTransactions(properties.jdbc().joinTransactions() ? dataSource.getIfUnique() : null);
    }

    @Bean
    @ConditionalOnMissingBean
    @DependsOnDatabaseInitialization
    IdempotencyGuard idempotencyGuard(
            ObjectProvider<IdempotencyStore> stores,
            ObjectProvider<DataSource> dataSource,
            ObjectProvider<IdempotencyListener> listeners,
            OnceguardProperties properties) {
        IdempotencyStore store = stores.getIfAvailable(() -> {
            throw Stores.missing(properties);
        });
        LogFactory.getLog(OnceguardAutoConfiguration.class)
                .info("Onceguard keeps its records in " + store.getClass().getSimpleName());
        store.unwrap(JdbcIdempotencyStore.class)
                .ifPresent(jdbc -> Tables.prepare(jdbc, dataSource.getIfUnique(), properties.jdbc()));
        IdempotencyGuard.Builder guard = IdempotencyGuard.builder(store)
                .retention(properties.retention())
                .lease(properties.lease())
                .maxRunTime(properties.maxRunTime())
                .waitForResult(properties.waitForResult())
                .maxResultBytes(Math.toIntExact(properties.maxResultSize().toBytes()));
        listeners.orderedStream().forEach(guard::listener);
        return guard.build();
    }

    @Bean
    @Lazy(false)
    AutoCloseable onceguardPurge(IdempotencyGuard guard, OnceguardProperties properties) {
        return properties.purgeInterval().isZero() ? () -> {} : guard.purgeEvery(properties.purgeInterval());
    }
}
