package dev.onceguard.spring.internal.web;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyKey;
import dev.onceguard.Reservation;
import dev.onceguard.servlet.DeferredClaim;
import dev.onceguard.servlet.IdempotencyFilter;
import dev.onceguard.spring.internal.SetupException;
import dev.onceguard.spring.internal.Types;
import dev.onceguard.spring.internal.aop.Declaration;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.lang.reflect.Method;
import java.security.Principal;
import java.util.Objects;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.ResponseEntity;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** What a controller's {@link GuardedMethod} needs of the servlet API. It takes objects, so that its caller loads without that. */
final class Requests {

    /** Names the operation for which the filter has seen the request. */
    static final String FILTERED = Requests.class.getName() + ".filtered";

    static final String STORED_STATUSES = Requests.class.getName() + ".stored";

    private static final Set<String> OUTPUTS = Set.of(
            "jakarta.servlet.ServletResponse",
            "java.io.OutputStream",
            "java.io.Writer",
            "org.springframework.ui.Model");

    private Requests() {}

    static Object current(Declaration declaration) {
        if (RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes attributes) {
            return attributes.getRequest();
        }
        throw declaration.mistake(
                "is for HTTP requests, and was called outside one",
                "Move the work to a bean with an annotation of its own.");
    }

    /** Null if the request may run without a key. */
    static @Nullable Reservation reservation(Object request, Declaration declaration) {
        HttpServletRequest http = (HttpServletRequest) request;
        if (!isFilteredFor(http, declaration)) {
            throw unfiltered(declaration);
        }
        if (DeferredClaim.of(http).filter(DeferredClaim::isPending).isPresent()) {
            throw declaration.mistake(
                    "would run unguarded, since its DispatcherServlet does not use the bean onceguardAdapter",
                    "Let it detect all handler adapters, as it does by default.");
        }
        return IdempotencyFilter.reservation(http).orElse(null);
    }

    static @Nullable String callerOf(Object request) {
        Principal principal = ((HttpServletRequest) request).getUserPrincipal();
        return principal == null ? null : principal.getName();
    }

    static @Nullable IdempotencyKey headerKey(Object request) {
        return IdempotencyFilter.headerKey((HttpServletRequest) request).orElse(null);
    }

    static boolean writesResponse(Method method) {
        return Stream.of(method.getParameterTypes()).anyMatch(type -> Types.isAny(type, OUTPUTS));
    }

    static boolean isFilteredFor(HttpServletRequest request, Declaration declaration) {
        return declaration.name.equals(request.getAttribute(FILTERED));
    }

    static SetupException unfiltered(Declaration declaration) {
        return declaration.mistake(
                "would run unguarded, since the filter onceguardFilter has not seen a request for it",
                "With MockMvc, add the filters, as @AutoConfigureMockMvc does. If other code calls this method, move its work to a bean with an annotation of its own.");
    }

    static int statusOf(@Nullable Object value) {
        HttpServletResponse response = response();
        return value instanceof ResponseEntity<?> entity
                ? entity.getStatusCode().value()
                : response == null ? 200 : response.getStatus();
    }

    static boolean isFinalAnswer(@Nullable Object value) {
        return finalAnswers().test(value);
    }

    /** Takes the settings now, and looks at the response only on this thread: a later value may outlive its request. */
    static Predicate<@Nullable Object> finalAnswers() {
        RequestAttributes current = RequestContextHolder.getRequestAttributes();
        IntPredicate stored = current != null
                        && current.getAttribute(STORED_STATUSES, RequestAttributes.SCOPE_REQUEST)
                                instanceof IntPredicate chosen
                ? chosen
                : IdempotencyFilter::isStoredByDefault;
        return value -> {
            if (!(value instanceof ResponseEntity<?> entity)) {
                return !Objects.equals(current, RequestContextHolder.getRequestAttributes())
                        || stored.test(statusOf(value));
            }
            int status = entity.getStatusCode().value();
            return stored.test(status) && !(status >= 400 && entity.getHeaders().getFirst("Retry-After") != null);
        };
    }

    /** Takes the response now, since the replay may be known only on another thread. */
    static Runnable replayMarker() {
        HttpServletResponse response = response();
        return () -> requireNonNull(response).setHeader(IdempotencyFilter.REPLAYED_HEADER, "true");
    }

    private static @Nullable HttpServletResponse response() {
        return RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes attributes
                ? attributes.getResponse()
                : null;
    }
}
