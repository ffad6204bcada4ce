package dev.onceguard.spring.test;

import java.io.UncheckedIOException;
import java.lang.reflect.Method;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.util.ReflectionUtils;
import org.springframework.web.client.ResourceAccessException;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.RestOperations;
import org.springframework.web.client.RestTemplate;
import org.springframework.web.service.annotation.HttpExchange;

/** A service that is built on Spring's HTTP clients loses a reply as they do, or the handler's catch and its retries would never run. */
final class RestClients {

    private RestClients() {}

    static RuntimeException asThrownBy(Class<?> service, Method method, UncheckedIOException lost) {
        return AnnotatedElementUtils.hasAnnotation(method, HttpExchange.class)
                        || ReflectionUtils.findField(service, null, RestClient.class) != null
                        || ReflectionUtils.findField(service, null, RestOperations.class) != null
                        || ReflectionUtils.findField(service, null, RestTemplate.class) != null
                ? new ResourceAccessException("The reply was lost", lost.getCause())
                : lost;
    }
}
