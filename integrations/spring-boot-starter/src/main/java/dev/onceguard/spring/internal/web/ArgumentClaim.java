package dev.onceguard.spring.internal.web;

import dev.onceguard.IdempotencyException;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.PayloadMismatchException;
import dev.onceguard.servlet.DeferredClaim;
import dev.onceguard.spring.internal.aop.GuardedMethod;
import jakarta.servlet.http.HttpServletRequest;
import java.util.concurrent.Callable;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.servlet.ModelAndView;

/**
 * Claims a key whose expressions need the method's arguments. It does so outside all other advice: a transaction would hold a
 * connection meanwhile, and a fallback would take the way out of a replay for a failure.
 */
final class ArgumentClaim {

    private static final String ATTRIBUTE = ArgumentClaim.class.getName();

    private final GuardedMethod method;
    private final HttpServletRequest request;
    private final DeferredClaim claim;

    ArgumentClaim(GuardedMethod method, HttpServletRequest request, DeferredClaim claim) {
        this.method = method;
        this.request = request;
        this.claim = claim;
    }

    /** Runs MVC's own adapter, and makes the claim when that calls the method. Returns null for a replay. */
    @Nullable
    ModelAndView during(Callable<@Nullable ModelAndView> adapter) throws Exception {
        request.setAttribute(ATTRIBUTE, this);
        try {
            return unlessReplayed(adapter);
        } finally {
            request.removeAttribute(ATTRIBUTE);
        }
    }

    /** What a suspend function throws comes out only in its request's next dispatch. */
    static @Nullable ModelAndView unlessReplayed(Callable<@Nullable ModelAndView> adapter) throws Exception {
        try {
            return adapter.call();
        } catch (Replayed e) {
            return null;
        }
    }

    static @Nullable Object around(GuardedMethod method, MethodInvocation invocation) throws Throwable {
        RequestAttributes current = RequestContextHolder.getRequestAttributes();
        if (current != null
                && current.getAttribute(ATTRIBUTE, RequestAttributes.SCOPE_REQUEST) instanceof ArgumentClaim awaited
                && awaited.method.equals(method)) {
            // The method may call itself through its proxy, with another key.
            awaited.request.removeAttribute(ATTRIBUTE);
            return awaited.make((ProxyMethodInvocation) invocation);
        }
        return invocation.proceed();
    }

    /** Null unless this call owns its request's key. */
    static @Nullable IdempotencyScope scopeOf(MethodInvocation invocation) {
        return (IdempotencyScope) ((ProxyMethodInvocation) invocation).getUserAttribute(ATTRIBUTE);
    }

    private @Nullable Object make(ProxyMethodInvocation invocation) throws Throwable {
        IdempotencyException refusal = null;
        boolean goesOn = false;
        try {
            goesOn = claim(invocation);
        } catch (IdempotencyException e) {
            refusal = e;
        }
        if (goesOn) {
            return invocation.proceed();
        }
        // Before a refusal too, which would tell a stranger that the key is in use.
        AccessCheck check = AccessCheck.of(invocation.getProxy(), invocation.getMethod(), invocation::getArguments);
        if (!check.passed()) {
            return check.answer();
        }
        if (refusal != null) {
            throw refusal;
        }
        claim.allowReplay();
        throw new Replayed();
    }

    /** Returns false for a replay of the response. */
    private boolean claim(ProxyMethodInvocation invocation) {
        @Nullable Object[] arguments = invocation.getArguments();
        IdempotencyKey key = method.key(arguments, request, () -> Requests.headerKey(request));
        if (key == null) {
            return true;
        }
        IdempotencyScope scope = ControllerEntryPoint.scope(method, arguments, request);
        PayloadFingerprint fingerprint = method.currentFingerprint(arguments, request);
        try {
            if (!claim.claim(scope, key, fingerprint)) {
                return false;
            }
            invocation.setUserAttribute(ATTRIBUTE, scope);
        } catch (PayloadMismatchException e) {
            if (!StoredValues.has(method, scope, key, arguments, request)) {
                throw e;
            }
        }
        return true;
    }

    /** Leaves MVC's adapter before it renders anything. */
    @SuppressWarnings("serial") // It never leaves this class.
    private static final class Replayed extends RuntimeException {
        Replayed() {
            super(null, null, false, false);
        }
    }
}
