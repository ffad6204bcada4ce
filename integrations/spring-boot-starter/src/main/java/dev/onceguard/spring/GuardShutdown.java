package dev.onceguard.spring;

import dev.onceguard.IdempotencyGuard;
import java.time.Duration;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.config.DestructionAwareBeanPostProcessor;

/** Shuts each guard bean down as Spring destroys it: after the beans that call it, and before its store's pool. */
final class GuardShutdown implements DestructionAwareBeanPostProcessor {

    private final ConfigurableListableBeanFactory beans;

    /** Read early, since no bean can be asked for once the context is closing. */
    private volatile Duration timeout = Duration.ZERO;

    GuardShutdown(ConfigurableListableBeanFactory beans) {
        this.beans = beans;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof IdempotencyGuard) {
            timeout = beans.getBean(OnceguardProperties.class).shutdownTimeout();
        }
        return bean;
    }

    @Override
    public boolean requiresDestruction(Object bean) {
        return bean instanceof IdempotencyGuard;
    }

    @Override
    public void postProcessBeforeDestruction(Object bean, String name) {
        // A guard that ends with its request may be derived from the application's, which would stop with it.
        if (beans.containsBeanDefinition(name)
                && beans.getMergedBeanDefinition(name).isSingleton()) {
            ((IdempotencyGuard) bean).shutdown(timeout);
        }
    }
}
