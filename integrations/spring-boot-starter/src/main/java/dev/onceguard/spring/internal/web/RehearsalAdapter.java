package dev.onceguard.spring.internal.web;

import static java.util.Objects.requireNonNull;

import dev.onceguard.ResultUnavailableException;
import dev.onceguard.spring.internal.aop.Operations;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.core.Ordered;
import org.springframework.web.bind.support.WebBindingInitializer;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.context.request.ServletWebRequest;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.method.support.HandlerMethodArgumentResolverComposite;
import org.springframework.web.method.support.InvocableHandlerMethod;
import org.springframework.web.method.support.ModelAndViewContainer;
import org.springframework.web.servlet.HandlerAdapter;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerAdapter;
import org.springframework.web.servlet.mvc.method.annotation.ServletRequestDataBinderFactory;

/** Ends a {@link Rehearsal} with the method's security. It never calls the controller, whose other advice may have effects. */
public final class RehearsalAdapter implements HandlerAdapter, Ordered {

    private final Operations operations;
    private final ObjectProvider<RequestMappingHandlerAdapter> ordinary;

    public RehearsalAdapter(Operations operations, ObjectProvider<RequestMappingHandlerAdapter> ordinary) {
        this.operations = operations;
        this.ordinary = ordinary;
    }

    @Override
    public int getOrder() {
        return Ordered.HIGHEST_PRECEDENCE;
    }

    /** An interceptor may forward to another handler, such as that of a login page. */
    @Override
    public boolean supports(Object handler) {
        Rehearsal rehearsal = RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes current
                ? Rehearsal.of(current.getRequest())
                : null;
        return rehearsal != null
                && handler instanceof HandlerMethod method
                && rehearsal.method.equals(operations.find(method.getBeanType(), method.getMethod()));
    }

    @Override
    public @Nullable ModelAndView handle(HttpServletRequest request, HttpServletResponse response, Object handler)
            throws IOException {
        HandlerMethod method = (HandlerMethod) handler;
        if (MethodSecurity.permits(
                method.getBean(), method.getMethod(), () -> argumentsOf(method, request, response))) {
            requireNonNull(Rehearsal.of(request)).pass();
        } else {
            response.sendError(HttpServletResponse.SC_FORBIDDEN);
        }
        return null;
    }

    /** They are not validated, since the first run may have taken the very name that has to be free. */
    private Object[] argumentsOf(HandlerMethod method, HttpServletRequest request, HttpServletResponse response) {
        RequestMappingHandlerAdapter adapter =
                ordinary.orderedStream().findFirst().orElseThrow();
        WebBindingInitializer initializer = adapter.getWebBindingInitializer();
        InvocableHandlerMethod resolving = new InvocableHandlerMethod(method) {
            @Override
            protected Object doInvoke(Object... arguments) {
                return arguments;
            }
        };
        resolving.setParameterNameDiscoverer(new DefaultParameterNameDiscoverer());
        resolving.setHandlerMethodArgumentResolvers(
                new HandlerMethodArgumentResolverComposite().addResolvers(adapter.getArgumentResolvers()));
        resolving.setDataBinderFactory(new ServletRequestDataBinderFactory(List.of(), binder -> {
            if (initializer != null) {
                initializer.initBinder(binder);
            }
            binder.setValidator(null);
        }));
        try {
            return (Object[]) requireNonNull(
                    resolving.invokeForRequest(new ServletWebRequest(request, response), new ModelAndViewContainer()));
        } catch (Exception e) {
            // A 400 or a 404 would tell the client that nothing has run.
            throw new ResultUnavailableException(
                    "The request ran, but its arguments can no longer be had, so method security cannot check a replay.",
                    e);
        }
    }

    @Override
    @SuppressWarnings("deprecation") // Spring 6 demands it.
    public long getLastModified(HttpServletRequest request, Object handler) {
        return -1;
    }
}
