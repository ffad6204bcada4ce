package dev.onceguard.spring.autoconfigure;

import dev.onceguard.http.ProblemFormat;
import dev.onceguard.spring.internal.aop.IdempotentPostProcessor;
import dev.onceguard.spring.internal.web.ClaimingAdapter;
import dev.onceguard.spring.internal.web.HandlerFilter;
import dev.onceguard.spring.internal.web.HttpSettings;
import dev.onceguard.spring.internal.web.ProblemResolver;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import java.util.EnumSet;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;
import org.springframework.core.env.Environment;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.servlet.HandlerAdapter;
import org.springframework.web.servlet.HandlerExceptionResolver;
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
            HttpSettings settings) {
        FilterRegistrationBean<Filter> registration =
                new FilterRegistrationBean<>(new HandlerFilter(annotations.operations(), mappings, settings));
        registration.setDispatcherTypes(
                EnumSet.of(DispatcherType.REQUEST, DispatcherType.FORWARD, DispatcherType.ASYNC));
        registration.setOrder(Ordered.LOWEST_PRECEDENCE);
        return registration;
    }

    @Bean
    ClaimingAdapter onceguardAdapter(IdempotentPostProcessor annotations, ObjectProvider<HandlerAdapter> adapters) {
        return new ClaimingAdapter(annotations.operations(), adapters);
    }

    @Bean
    ProblemResolver onceguardProblems(ObjectProvider<HandlerExceptionResolver> resolvers, HttpSettings settings) {
        return new ProblemResolver(resolvers, settings);
    }

    @Bean
    HttpSettings onceguardHttpSettings(
            OnceguardProperties properties,
            ObjectProvider<ProblemFormat<? super HttpServletRequest>> format,
            Environment environment) {
        OnceguardProperties.Http http = properties.http();
        return new HttpSettings(
                http.maxRequestSize().toBytes(),
                http.storedStatuses(),
                SingletonSupplier.of(() -> format.getIfAvailable(ProblemFormat::standard)),
                environment::resolvePlaceholders);
    }
}
