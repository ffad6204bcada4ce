package dev.onceguard.spring.internal.web;

import static java.util.Objects.requireNonNull;

import dev.onceguard.servlet.DeferredClaim;
import dev.onceguard.spring.internal.aop.GuardedMethod;
import dev.onceguard.spring.internal.aop.Operations;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.core.Ordered;
import org.springframework.http.converter.HttpMessageConversionException;
import org.springframework.http.converter.HttpMessageNotReadableException;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.bind.support.WebBindingInitializer;
import org.springframework.web.context.request.ServletWebRequest;
import org.springframework.web.context.request.async.WebAsyncUtils;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.method.support.HandlerMethodArgumentResolverComposite;
import org.springframework.web.method.support.InvocableHandlerMethod;
import org.springframework.web.method.support.ModelAndViewContainer;
import org.springframework.web.servlet.HandlerAdapter;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerAdapter;
import org.springframework.web.servlet.mvc.method.annotation.ServletRequestDataBinderFactory;

/**
 * Claims a request's key once it has passed MVC's interceptors, and then hands it to the ordinary adapter. It comes before the
 * arguments are resolved, since the first run may have deleted the entity in the path, or taken a name that has to be free.
 */
public final class ClaimingAdapter implements HandlerAdapter, Ordered {

    private final Operations operations;
    private final Supplier<List<HandlerAdapter>> others;

    public ClaimingAdapter(Operations operations, ObjectProvider<HandlerAdapter> adapters) {
        this.operations = operations;
        this.others = SingletonSupplier.of(() -> adapters.orderedStream()
                .filter(adapter -> !(adapter instanceof ClaimingAdapter))
                .toList());
    }

    @Override
    public int getOrder() {
        return Ordered.HIGHEST_PRECEDENCE;
    }

    @Override
    public boolean supports(Object handler) {
        return handler instanceof HandlerMethod method && Handlers.guarded(method, operations) != null;
    }

    @Override
    public @Nullable ModelAndView handle(HttpServletRequest request, HttpServletResponse response, Object handler)
            throws Exception {
        HandlerMethod target = (HandlerMethod) handler;
        GuardedMethod method = requireNonNull(Handlers.guarded(target, operations));
        Callable<@Nullable ModelAndView> ordinary = () -> handleAsUsual(request, response, target);
        DeferredClaim claim = DeferredClaim.of(request).orElse(null);
        if (claim == null || !claim.isPending() || !Requests.isFilteredFor(request, method.declaration)) {
            return ArgumentClaim.unlessReplayed(ordinary);
        }
        if (method.declaration.needsArguments()) {
            return new ArgumentClaim(method, request, claim).during(ordinary);
        }
        if (claim.claim()) {
            if (!AopUtils.isAopProxy(target.getBean())) {
                // A handler that was registered by hand has no advice to say so.
                claim.workBegins();
            }
            return ordinary.call();
        }
        if (AccessCheck.of(target.getBean(), target.getMethod(), () -> argumentsOf(target, request, response))
                .passed()) {
            claim.allowReplay();
        } else {
            response.sendError(HttpServletResponse.SC_FORBIDDEN);
        }
        return null;
    }

    private @Nullable ModelAndView handleAsUsual(
            HttpServletRequest request, HttpServletResponse response, HandlerMethod handler) throws Exception {
        HandlerAdapter ordinary = others.get().stream()
                .filter(adapter -> adapter.supports(handler))
                .findFirst()
                .orElseThrow();
        Object asyncResult = WebAsyncUtils.getAsyncManager(request).getConcurrentResult();
        try {
            return ordinary.handle(request, response, handler);
        } catch (HttpMessageConversionException e) {
            // An HTTP client throws these too, in the midst of the work.
            boolean ofTheWork = e.equals(asyncResult) || HandlerWork.threw(request, e);
            if (!ofTheWork && !(e instanceof HttpMessageNotReadableException)) {
                DeferredClaim.answerFailed(request);
            }
            throw e;
        }
    }

    /** They are not validated, since they were valid for the first run. */
    private Object[] argumentsOf(HandlerMethod method, HttpServletRequest request, HttpServletResponse response) {
        RequestMappingHandlerAdapter adapter = others.get().stream()
                .filter(RequestMappingHandlerAdapter.class::isInstance)
                .map(RequestMappingHandlerAdapter.class::cast)
                .findFirst()
                .orElseThrow();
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
            throw AccessCheck.argumentsAreGone(e);
        }
    }

    @Override
    @SuppressWarnings("deprecation") // Spring 6 demands it.
    public long getLastModified(HttpServletRequest request, Object handler) {
        return -1;
    }
}
