package dev.onceguard.spring.test;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.test.context.ContextConfigurationAttributes;
import org.springframework.test.context.ContextCustomizer;
import org.springframework.test.context.ContextCustomizerFactory;
import org.springframework.test.context.MergedContextConfiguration;
import org.springframework.test.context.TestContextAnnotationUtils;

/** Prepares the context of a test that has the annotation. Tests that name the same services share one. */
final class CheckedContexts implements ContextCustomizerFactory {

    private record Customizer(Set<String> names, Set<Class<?>> types) implements ContextCustomizer {

        @Override
        public void customizeContext(ConfigurableApplicationContext context, MergedContextConfiguration merged) {
            // The outbox's threads are no node's, and would finish one schedule's work during the next.
            context.getEnvironment()
                    .getPropertySources()
                    .addLast(new MapPropertySource(
                            EnableCrashCheck.class.getName(), Map.of("onceguard.outbox.auto-startup", false)));
            // Before all others, so that it misses no early bean, and the application's own wrappers go around its
            // proxies.
            context.getBeanFactory().addBeanPostProcessor(new Infrastructure());
            RootBeanDefinition services = new RootBeanDefinition(Services.class, () -> new Services(names, types));
            services.setRole(BeanDefinition.ROLE_INFRASTRUCTURE);
            ((BeanDefinitionRegistry) context.getBeanFactory())
                    .registerBeanDefinition(Services.class.getName(), services);
        }
    }

    @Override
    public @Nullable ContextCustomizer createContextCustomizer(
            Class<?> test, List<ContextConfigurationAttributes> attributes) {
        EnableCrashCheck check = TestContextAnnotationUtils.findMergedAnnotation(test, EnableCrashCheck.class);
        return check == null
                ? null
                : new Customizer(Set.copyOf(List.of(check.services())), Set.copyOf(List.of(check.serviceTypes())));
    }
}
