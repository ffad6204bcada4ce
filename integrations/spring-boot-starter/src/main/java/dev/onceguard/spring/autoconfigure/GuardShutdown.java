package dev.onceguard.spring.autoconfigure;

import dev.onceguard.IdempotencyGuard;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.config.DestructionAwareBeanPostProcessor;

/** Shuts each guard bean down as Spring destroys it: after the beans that call it, and before its store's pool. */
final class GuardShutdown implements DestructionAwareBeanPostProcessor {

    private final ConfigurableListableBeanFactory beans;

    /** Read early, since no bean can be asked for once the context is closing. */
    private volatile Duration timeout = Duration.ZERO;

    /** By the name of a guard bean, those that were made from it. They may share its shutdown, and so wait for it. */
    private final Map<String, List<IdempotencyGuard>> derived = new ConcurrentHashMap<>();

    private final Map<String, String> origins = new ConcurrentHashMap<>();

    GuardShutdown(ConfigurableListableBeanFactory beans) {
        this.beans = beans;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof IdempotencyGuard guard) {
            timeout = beans.getBean(OnceguardProperties.class).shutdownTimeout();
            if (isSingleton(name)) {
                noteOrigin(name, guard);
            }
        }
        return bean;
    }

    private void noteOrigin(String name, IdempotencyGuard guard) {
        List<String> needs = List.of(beans.getDependenciesForBean(name));
        String origin = needs.stream()
                .filter(origins::containsKey)
                .map(origins::get)
                .findFirst()
                .orElse(name);
        origins.put(name, origin);
        derived.computeIfAbsent(origin, unused -> new CopyOnWriteArrayList<>()).add(guard);
        // Its store has to stay open as long.
        needs.stream()
                .filter(need -> !origins.containsKey(need))
                .forEach(need -> beans.registerDependentBean(need, origin));
    }

    @Override
    public boolean requiresDestruction(Object bean) {
        return bean instanceof IdempotencyGuard;
    }

    @Override
    public void postProcessBeforeDestruction(Object bean, String name) {
        derived.getOrDefault(name, List.of()).forEach(guard -> guard.shutdown(timeout));
    }

    /** A guard that ends with its request may be derived from the application's, which would stop with it. */
    private boolean isSingleton(String name) {
        return beans.containsBeanDefinition(name)
                && beans.getMergedBeanDefinition(name).isSingleton();
    }
}
