package dev.onceguard.spring.test;

import dev.onceguard.testkit.internal.handle.Timeouts;
import java.io.UncheckedIOException;
import java.util.stream.Stream;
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

    static Timeouts timeoutsOf(Class<?> service) {
        boolean hasClient = Stream.of(RestClient.class, RestOperations.class, RestTemplate.class)
                .anyMatch(client -> ReflectionUtils.findField(service, null, client) != null);
        return (method, timeout) -> {
            Exception declared = Timeouts.declaredBy(method, timeout);
            return declared instanceof UncheckedIOException
                            && (hasClient || AnnotatedElementUtils.hasAnnotation(method, HttpExchange.class))
                    ? new ResourceAccessException(timeout.getMessage(), timeout)
                    : declared;
        };
    }
}
