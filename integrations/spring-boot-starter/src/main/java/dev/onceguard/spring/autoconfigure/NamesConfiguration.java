package dev.onceguard.spring.autoconfigure;

import dev.onceguard.spring.internal.names.Scopes;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.util.StringUtils;

/** The scopes of annotated methods. */
@Configuration(proxyBeanMethods = false)
@EnableConfigurationProperties(NameProperties.class)
class NamesConfiguration {

    /** Boot sets it in every such context. */
    private static final String SPRING_BOOT_TEST =
            "org.springframework.boot.test.context.SpringBootTestContextBootstrapper";

    @Bean
    Scopes onceguardScopes(
            NameProperties names,
            OnceguardProperties properties,
            ConfigurableListableBeanFactory beans,
            Environment environment) {
        // The contexts of a test suite are one service, whatever groups and configurations they make up.
        boolean isTest = environment.containsProperty(SPRING_BOOT_TEST);
        return new Scopes(
                new Scopes.Settings(
                        StringUtils.hasText(names.namespace()) ? names.namespace() : null,
                        names.successorOf(),
                        name -> isTest || names.sharedNames().contains(name),
                        names.tenantClaims(),
                        properties.lease()),
                beans);
    }
}
