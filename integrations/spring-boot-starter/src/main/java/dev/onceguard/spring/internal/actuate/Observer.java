package dev.onceguard.spring.internal.actuate;

import dev.onceguard.IdempotencyEvent;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyListener;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.micrometer.IdempotencyObservations;
import io.micrometer.observation.ObservationRegistry;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.util.function.SingletonSupplier;

/**
 * Puts an observation around each call of the primary guard bean, whoever made that. Other guard beans are often derived from it, and
 * would observe twice.
 */
record Observer(ConfigurableListableBeanFactory beans) implements BeanPostProcessor {

    /** Asks for the registry at the first call, since one of its handlers may need the guard. */
    private record Late(Supplier<IdempotencyListener> observations) implements IdempotencyListener {
        @Override
        public @Nullable Span onCall(IdempotencyScope scope, String id) {
            return observations.get().onCall(scope, id);
        }

        @Override
        public Supplier<Runnable> captureContext() {
            return observations.get().captureContext();
        }

        @Override
        public void onEvent(IdempotencyEvent event) {
            observations.get().onEvent(event);
        }
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (!(bean instanceof IdempotencyGuard guard)
                || !isPrimary(name)
                || count(ObservationRegistry.class) == 0
                || count(IdempotencyObservations.class) > 0) {
            return bean;
        }
        return guard.toBuilder()
                .listener(new Late(SingletonSupplier.of(() -> IdempotencyObservations.of(
                        beans.getBeanProvider(ObservationRegistry.class).getIfUnique(() -> ObservationRegistry.NOOP)))))
                .build();
    }

    private boolean isPrimary(String name) {
        return beans.containsBeanDefinition(name)
                && (count(IdempotencyGuard.class) == 1
                        || beans.getMergedBeanDefinition(name).isPrimary());
    }

    private int count(Class<?> type) {
        return beans.getBeanNamesForType(type, true, false).length;
    }
}
