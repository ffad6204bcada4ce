package dev.onceguard.spring.internal.outbox;

import dev.onceguard.spring.Outbox;
import dev.onceguard.spring.internal.aop.Resumables;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.NoSuchBeanDefinitionException;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;

/** Stops an application that has handlers of effects, but no outbox to run them. */
public record MissingOutbox(ConfigurableListableBeanFactory beans) implements SmartInitializingSingleton {

    @Override
    public void afterSingletonsInstantiated() {
        HandlerMethod.findAll(beans).values().forEach(handler -> {
            throw handler.mistake("would never run, since the application has no outbox", Resumables.NO_OUTBOX);
        });
    }

    /** For one that injects an {@link Outbox}. It comes before Boot's own, which would say to define the bean. */
    @Order(Ordered.HIGHEST_PRECEDENCE)
    public static final class Analyzer extends AbstractFailureAnalyzer<NoSuchBeanDefinitionException> {
        @Override
        protected @Nullable FailureAnalysis analyze(Throwable rootFailure, NoSuchBeanDefinitionException cause) {
            return cause.getBeanType() == Outbox.class && cause.getNumberOfBeansFound() == 0
                    ? new FailureAnalysis(
                            "A bean needs an Outbox, but the application has none.", Resumables.NO_OUTBOX, cause)
                    : null;
        }
    }
}
