package dev.onceguard.spring.internal.actuate;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyListener;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.micrometer.IdempotencyGauges;
import dev.onceguard.micrometer.IdempotencyMetrics;
import dev.onceguard.spring.internal.aop.IdempotentPostProcessor;
import dev.onceguard.spring.internal.names.Scopes;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.Optional;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Role;
import org.springframework.web.servlet.HandlerExceptionResolver;

/** Meters, observations, a health indicator and an endpoint, each where its library is present. */
@Configuration(proxyBeanMethods = false)
public class Monitoring {

    private static final String HEALTH = "management.health.onceguard.enabled";

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static Observer onceguardObserver(ConfigurableListableBeanFactory beans) {
        return new Observer(beans);
    }

    /** Returns what failed, or nothing if the store answers a read. */
    private static Optional<String> troubleOf(IdempotencyGuard guard) {
        try {
            guard.find(IdempotencyScope.of("onceguard.health"), IdempotencyKey.of("probe"));
            return Optional.empty();
        } catch (StoreUnavailableException e) {
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(MeterRegistry.class)
    static class Meters {
        @Bean
        @ConditionalOnMissingBean(IdempotencyMetrics.class)
        IdempotencyListener onceguardMetrics(ObjectProvider<MeterRegistry> registries) {
            MeterRegistry registry = registries.getIfUnique();
            return registry == null ? event -> {} : IdempotencyMetrics.of(registry);
        }

        @Bean
        @ConditionalOnMissingBean(IdempotencyGauges.class)
        GaugeBinding onceguardGauges(IdempotencyGuard guard, ObjectProvider<MeterRegistry> registries) {
            return new GaugeBinding(IdempotencyGauges.of(guard), registries);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(org.springframework.boot.actuate.health.HealthIndicator.class)
    @ConditionalOnProperty(name = HEALTH, matchIfMissing = true)
    static class HealthOnBoot3 {
        @Bean
        org.springframework.boot.actuate.health.HealthIndicator onceguardHealthIndicator(IdempotencyGuard guard) {
            return () -> troubleOf(guard)
                    .map(error -> org.springframework.boot.actuate.health.Health.down()
                            .withDetail("error", error))
                    .orElseGet(org.springframework.boot.actuate.health.Health::up)
                    .build();
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(HealthIndicator.class)
    @ConditionalOnMissingClass("org.springframework.boot.actuate.health.HealthIndicator")
    @ConditionalOnProperty(name = HEALTH, matchIfMissing = true)
    static class HealthOnBoot4 {
        @Bean
        HealthIndicator onceguardHealthIndicator(IdempotencyGuard guard) {
            return () -> troubleOf(guard)
                    .map(error -> Health.down().withDetail("error", error))
                    .orElseGet(Health::up)
                    .build();
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass({ConditionalOnAvailableEndpoint.class, HandlerExceptionResolver.class})
    static class EndpointsOnMvc {
        @Bean
        @ConditionalOnAvailableEndpoint(endpoint = UnfinishedEndpoint.class)
        UnreadableRequests onceguardUnreadableRequests() {
            return new UnreadableRequests();
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
    static class Endpoints {
        @Bean
        @ConditionalOnAvailableEndpoint
        UnfinishedEndpoint onceguardEndpoint(IdempotencyGuard guard) {
            return new UnfinishedEndpoint(guard);
        }

        @Bean
        @ConditionalOnAvailableEndpoint(endpoint = UnfinishedEndpoint.class)
        WebOperations onceguardWebOperations(UnfinishedEndpoint endpoint, OnCall onCall) {
            return new WebOperations(endpoint, onCall);
        }

        @Bean
        @ConditionalOnAvailableEndpoint(endpoint = UnfinishedEndpoint.class)
        JmxOperations onceguardJmxOperations(OnCall onCall) {
            return new JmxOperations(onCall);
        }

        @Bean
        @ConditionalOnAvailableEndpoint(endpoint = UnfinishedEndpoint.class)
        OnCall onceguardOnCall(
                IdempotencyGuard guard,
                IdempotentPostProcessor annotations,
                Scopes scopes,
                OnCall.Allowed allowed,
                BeanFactory beans) {
            return new OnCall(new Records(guard, annotations.operations(), scopes), new Answers(beans), allowed);
        }
    }
}
