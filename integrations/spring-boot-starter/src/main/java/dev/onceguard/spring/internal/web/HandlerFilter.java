package dev.onceguard.spring.internal.web;

import dev.onceguard.json.JsonFingerprint;
import dev.onceguard.servlet.IdempotencyFilter;
import dev.onceguard.spring.internal.aop.Declaration;
import dev.onceguard.spring.internal.aop.GuardedMethod;
import dev.onceguard.spring.internal.aop.Operations;
import dev.onceguard.spring.internal.expression.Spel;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.Cookie;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.io.IOException;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.HandlerExecutionChain;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerMapping;
import org.springframework.web.util.ServletRequestPathUtils;

/** Looks ahead to the controller that a request will reach, and hands it to that method's deferred {@link IdempotencyFilter}. */
public final class HandlerFilter implements Filter {

    private static final Object[] NO_ARGUMENTS = {};

    private final Operations operations;
    private final Supplier<List<RequestMappingHandlerMapping>> mappings;
    private final HttpSettings settings;
    private final Map<GuardedMethod, Filter> filters = new ConcurrentHashMap<>();

    public HandlerFilter(
            Operations operations, ObjectProvider<RequestMappingHandlerMapping> mappings, HttpSettings settings) {
        this.operations = operations;
        this.settings = settings;
        // So that an application with no annotated controller pays for no second lookup.
        this.mappings = SingletonSupplier.of(() -> mappings.orderedStream()
                .filter(mapping -> mapping.getHandlerMethods().values().stream()
                        .anyMatch(handler -> Handlers.guarded(handler, operations) != null))
                .toList());
    }

    @Override
    public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        request.setAttribute(Requests.STORED_STATUSES, settings.storedStatuses());
        GuardedMethod method = request.getDispatcherType() == DispatcherType.ASYNC
                ? (GuardedMethod) request.getAttribute(HandlerFilter.class.getName())
                : lookUp((HttpServletRequest) request);
        if (method == null) {
            chain.doFilter(request, response);
            return;
        }
        request.setAttribute(HandlerFilter.class.getName(), method);
        request.setAttribute(Requests.FILTERED, method.declaration.name);
        filters.computeIfAbsent(method, this::filterFor).doFilter(request, response, chain);
    }

    private @Nullable GuardedMethod lookUp(HttpServletRequest request) {
        for (RequestMappingHandlerMapping mapping : mappings.get()) {
            try {
                Trial trial = new Trial(request);
                ServletRequestPathUtils.parseAndCache(trial);
                HandlerExecutionChain found = mapping.getHandler(trial);
                if (found != null) {
                    return found.getHandler() instanceof HandlerMethod handler
                            ? Handlers.guarded(handler, operations)
                            : null;
                }
            } catch (Exception e) {
                // The dispatcher will meet the same, and answer it. If not, the method refuses to run unguarded.
                return null;
            }
        }
        return null;
    }

    private Filter filterFor(GuardedMethod method) {
        Declaration declaration = method.declaration;
        IdempotencyFilter.Builder filter = IdempotencyFilter.builder(method.guard())
                .methods("POST", "PATCH", "PUT", "DELETE", "GET", "HEAD")
                .storeWhen(settings.storedStatuses())
                .problemFormat(settings.problems().get());
        if (declaration.needsArguments()) {
            return filter.buildDeferred();
        }
        filter.scope(request -> ControllerEntryPoint.scope(method, NO_ARGUMENTS, request))
                .keyRequired(declaration.keyRequired)
                .jsonFingerprint(JsonFingerprint.create()::of)
                .maxRequestBytes(settings.maxRequestBytes());
        DeclaredHeaders headers = new DeclaredHeaders(declaration.method, settings.placeholders());
        if (!headers.isEmpty()) {
            filter.alsoCompare(request -> headers.fingerprint(headersOf(request), name -> cookieValues(request, name)));
        }
        Spel key = declaration.key;
        if (key != null) {
            filter.key(request -> key.text(NO_ARGUMENTS, request));
        }
        if (declaration.fingerprint != null) {
            filter.fingerprint(request -> method.fingerprint(NO_ARGUMENTS, request));
        }
        return filter.buildDeferred();
    }

    private static Map<String, List<String>> headersOf(HttpServletRequest request) {
        Map<String, List<String>> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        Collections.list(request.getHeaderNames())
                .forEach(name -> headers.put(name, Collections.list(request.getHeaders(name))));
        return headers;
    }

    private static List<String> cookieValues(HttpServletRequest request, String name) {
        return Stream.ofNullable(request.getCookies())
                .flatMap(Stream::of)
                .filter(cookie -> cookie.getName().equals(name))
                .map(Cookie::getValue)
                .toList();
    }

    /** Keeps the attributes that a lookup sets away from the real request. */
    private static final class Trial extends HttpServletRequestWrapper {
        private final Map<String, Optional<Object>> attributes = new HashMap<>();

        Trial(HttpServletRequest request) {
            super(request);
        }

        @Override
        public @Nullable Object getAttribute(String name) {
            Optional<Object> changed = attributes.get(name);
            return changed == null ? super.getAttribute(name) : changed.orElse(null);
        }

        @Override
        public void setAttribute(String name, @Nullable Object value) {
            attributes.put(name, Optional.ofNullable(value));
        }

        @Override
        public void removeAttribute(String name) {
            setAttribute(name, null);
        }
    }
}
