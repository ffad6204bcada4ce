package dev.onceguard.spring.internal.web;

import static java.util.Objects.requireNonNull;

import dev.onceguard.spring.internal.aop.GuardedMethod;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Sends a request that is about to be replayed through MVC's interceptors to the {@link RehearsalAdapter}, which stands in
 * for its method. One that is stopped on the way gets that answer instead of the replay.
 */
final class Rehearsal {

    private static final String ATTRIBUTE = Rehearsal.class.getName();

    final GuardedMethod method;
    private final FilterChain restOfChain;
    private boolean underWay;
    private boolean passed;

    private Rehearsal(GuardedMethod method, FilterChain restOfChain) {
        this.method = method;
        this.restOfChain = restOfChain;
    }

    static void prepare(ServletRequest request, GuardedMethod method, FilterChain restOfChain) {
        request.setAttribute(ATTRIBUTE, new Rehearsal(method, restOfChain));
    }

    static void run(ServletRequest request, ServletResponse response, FilterChain replay)
            throws IOException, ServletException {
        Rehearsal rehearsal = (Rehearsal) requireNonNull(request.getAttribute(ATTRIBUTE));
        rehearsal.underWay = true;
        try {
            rehearsal.restOfChain.doFilter(request, response);
        } finally {
            rehearsal.underWay = false;
        }
        if (rehearsal.passed && !response.isCommitted()) {
            replay.doFilter(request, response);
        }
    }

    static @Nullable Rehearsal of(ServletRequest request) {
        return request.getAttribute(ATTRIBUTE) instanceof Rehearsal rehearsal && rehearsal.underWay ? rehearsal : null;
    }

    void pass() {
        passed = true;
    }
}
