package dev.onceguard.spring.autoconfigure;

import dev.onceguard.spring.internal.aop.IdempotentPostProcessor;
import dev.onceguard.spring.internal.web.HandlerFilter;
import dev.onceguard.spring.internal.web.ProblemResolver;
import dev.onceguard.spring.internal.web.RehearsalAdapter;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import java.util.EnumSet;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerAdapter;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerMapping;

/** {@link Idempotent} on controllers. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
@ConditionalOnClass(RequestMappingHandlerMapping.class)
class WebConfiguration {

    /** Last of all filters, and so after Spring Security. */
    @Bean
    FilterRegistrationBean<Filter> onceguardFilter(
            IdempotentPostProcessor annotations,
            ObjectProvider<RequestMappingHandlerMapping> mappings,
            OnceguardProperties properties) {
        FilterRegistrationBean<Filter> registration = new FilterRegistrationBean<>(new HandlerFilter(
                annotations.operations(),
                mappings,
                properties.http().maxRequestSize().toBytes()));
        registration.setDispatcherTypes(
                EnumSet.of(DispatcherType.REQUEST, DispatcherType.FORWARD, DispatcherType.ASYNC));
        registration.setOrder(Ordered.LOWEST_PRECEDENCE);
        return registration;
    }

    @Bean
    RehearsalAdapter onceguardRehearsals(
            IdempotentPostProcessor annotations, ObjectProvider<RequestMappingHandlerAdapter> ordinary) {
        return new RehearsalAdapter(annotations.operations(), ordinary);
    }

    @Bean
    ProblemResolver onceguardProblems(ObjectProvider<HandlerExceptionResolver> resolvers) {
        return new ProblemResolver(resolvers);
    }
}
