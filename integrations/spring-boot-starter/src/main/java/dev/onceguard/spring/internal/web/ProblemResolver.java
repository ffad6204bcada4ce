package dev.onceguard.spring.internal.web;

import dev.onceguard.IdempotencyException;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.servlet.IdempotencyFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.core.Ordered;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.method.annotation.ExceptionHandlerMethodResolver;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.handler.HandlerExceptionResolverComposite;
import org.springframework.web.servlet.mvc.method.annotation.ExceptionHandlerExceptionResolver;

/**
 * Answers the guard's exceptions with the filter's problems. It comes before a catch-all handler, whose 500 would tell a client
 * to retry a 410 or a 422, and gives way to a handler that names one of them.
 */
public final class ProblemResolver implements HandlerExceptionResolver, Ordered {

    private final ObjectProvider<HandlerExceptionResolver> resolvers;
    private final HttpSettings settings;

    public ProblemResolver(ObjectProvider<HandlerExceptionResolver> resolvers, HttpSettings settings) {
        this.settings = settings;
        this.resolvers = resolvers;
    }

    /** Spring MVC's own have the order 0. */
    @Override
    public int getOrder() {
        return -1;
    }

    @Override
    public @Nullable ModelAndView resolveException(
            HttpServletRequest request, HttpServletResponse response, @Nullable Object handler, Exception exception) {
        if (!(exception instanceof IdempotencyException refusal)
                || response.isCommitted()
                || (handler instanceof HandlerMethod method
                        && Handlers.anyNames(refusal, method.getBeanType(), adviceFor(method.getBeanType())))) {
            return null;
        }
        if (refusal instanceof StoreUnavailableException) {
            LogFactory.getLog(ProblemResolver.class)
                    .warn("A request is refused with 503, since the store failed", refusal);
        }
        try {
            IdempotencyFilter.sendProblem(
                    refusal, request, response, settings.problems().get());
            return new ModelAndView();
        } catch (IOException | IllegalStateException e) {
            return null;
        }
    }

    private Stream<ExceptionHandlerMethodResolver> adviceFor(Class<?> controller) {
        return resolvers
                .orderedStream()
                .flatMap(resolver -> resolver instanceof HandlerExceptionResolverComposite composite
                        ? composite.getExceptionResolvers().stream()
                        : Stream.of(resolver))
                .filter(ExceptionHandlerExceptionResolver.class::isInstance)
                .map(ExceptionHandlerExceptionResolver.class::cast)
                .flatMap(resolver -> resolver.getExceptionHandlerAdviceCache().entrySet().stream())
                .filter(advice -> advice.getKey().isApplicableToBeanType(controller))
                .map(Map.Entry::getValue);
    }
}
