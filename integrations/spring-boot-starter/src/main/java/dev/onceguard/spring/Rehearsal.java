package dev.onceguard.spring;

import static java.util.Objects.requireNonNull;

import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import java.io.IOException;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.framework.Advised;
import org.springframework.web.method.HandlerMethod;

/**
 * Sends a request that is about to be replayed as far as the door of its method, so that whatever guards the method guards the
 * replay: interceptors, argument resolvers and method security. One that is stopped on the way gets that answer instead.
 */
final class Rehearsal {

    private static final String REST_OF_CHAIN = Rehearsal.class.getName() + ".chain";
    private static final String UNDER_WAY = Rehearsal.class.getName();

    /** The first run may itself have caused these, by taking the name that must be free, or deleting the entity in the path. */
    private static final Set<String> STALE_ARGUMENTS = Set.of(
            "jakarta.validation.ConstraintViolationException",
            "org.springframework.validation.BindException",
            "org.springframework.web.bind.MissingPathVariableException",
            "org.springframework.web.method.annotation.HandlerMethodValidationException");

    private static final Set<String> GUARDS_NOTHING = Set.of(
            "org.springframework.aop.interceptor.ExposeInvocationInterceptor",
            "org.springframework.transaction.interceptor.TransactionInterceptor",
            "org.springframework.validation.beanvalidation.MethodValidationInterceptor");

    /** Leaves the method's proxy without a value. */
    @SuppressWarnings("serial") // It never leaves its request.
    private static final class Reached extends RuntimeException {
        Reached() {
            super("The request is replayed, so its method does not run", null, false, false);
        }
    }

    private boolean passed;

    private Rehearsal() {}

    static void prepare(ServletRequest request, FilterChain restOfChain) {
        request.setAttribute(REST_OF_CHAIN, restOfChain);
    }

    static void run(ServletRequest request, ServletResponse response, FilterChain replay)
            throws IOException, ServletException {
        Rehearsal rehearsal = new Rehearsal();
        request.setAttribute(UNDER_WAY, rehearsal);
        try {
            ((FilterChain) requireNonNull(request.getAttribute(REST_OF_CHAIN))).doFilter(request, response);
        } finally {
            request.removeAttribute(UNDER_WAY);
        }
        if (rehearsal.passed && !response.isCommitted()) {
            replay.doFilter(request, response);
        }
    }

    /** Throws if the request is being rehearsed. */
    static void endAtMethod(ServletRequest request) {
        if (request.getAttribute(UNDER_WAY) instanceof Rehearsal rehearsal) {
            rehearsal.passed = true;
            throw new Reached();
        }
    }

    /** Whether this exception ends a rehearsal well, and so needs no answer. */
    static boolean endsWith(Exception exception, ServletRequest request, @Nullable Object handler) {
        if (!(request.getAttribute(UNDER_WAY) instanceof Rehearsal rehearsal)) {
            return false;
        }
        rehearsal.passed |= Types.isAny(exception.getClass(), STALE_ARGUMENTS)
                && handler instanceof HandlerMethod method
                && method.getBean() instanceof Advised proxy
                && Stream.of(proxy.getAdvisors()).allMatch(Rehearsal::guardsNothing);
        return rehearsal.passed;
    }

    private static boolean guardsNothing(Advisor advisor) {
        Class<?> advice = advisor.getAdvice().getClass();
        return advice.getNestHost() == IdempotentPostProcessor.class || Types.isAny(advice, GUARDS_NOTHING);
    }
}
