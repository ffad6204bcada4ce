package dev.onceguard.spring.autoconfigure;

import dev.onceguard.Encryption;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.spring.internal.SetupException;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Role;
import org.springframework.core.PriorityOrdered;
import org.springframework.core.type.AnnotatedTypeMetadata;

/** Makes the {@link Encryption} of {@code onceguard.encryption.keys}, and gives it, or the application's own, to every guard bean that has none. */
@Configuration(proxyBeanMethods = false)
final class EncryptionConfiguration {

    private EncryptionConfiguration() {}

    @Bean
    @Conditional(IsAskedFor.class)
    @ConditionalOnMissingBean
    Encryption onceguardEncryption(OnceguardProperties properties) {
        try {
            return Encryption.withKeys(properties.encryption().keys().toArray(String[]::new));
        } catch (IllegalArgumentException e) {
            throw new SetupException("onceguard.encryption.keys is not valid.", String.valueOf(e.getMessage()));
        }
    }

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static Encrypter onceguardEncrypter(BeanFactory beans) {
        return new Encrypter(beans);
    }

    /** Any property counts, so that an empty or a misspelt one stops the start-up, and does not leave results in the clear. */
    static final class IsAskedFor implements Condition {
        @Override
        public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
            return Binder.get(context.getEnvironment())
                    .bind("onceguard.encryption", Bindable.mapOf(String.class, String.class))
                    .isBound();
        }
    }

    /** Among the first, so that it also sees a guard that another post-processor needs. */
    record Encrypter(BeanFactory beans) implements BeanPostProcessor, PriorityOrdered {
        @Override
        public Object postProcessAfterInitialization(Object bean, String name) {
            // Other keys could not read the records of a guard that has its own.
            if (!(bean instanceof IdempotencyGuard guard) || guard.encryption().isPresent()) {
                return bean;
            }
            Encryption encryption = beans.getBeanProvider(Encryption.class).getIfAvailable();
            return encryption == null
                    ? guard
                    : guard.toBuilder().encryption(encryption).build();
        }

        @Override
        public int getOrder() {
            return LOWEST_PRECEDENCE;
        }
    }
}
