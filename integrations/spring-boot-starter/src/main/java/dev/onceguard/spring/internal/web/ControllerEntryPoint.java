package dev.onceguard.spring.internal.web;

import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Reservation;
import dev.onceguard.spring.internal.aop.Declaration;
import dev.onceguard.spring.internal.aop.EntryPoint;
import dev.onceguard.spring.internal.aop.GuardedMethod;
import dev.onceguard.spring.internal.aop.MethodCall;
import java.util.List;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;

/** Calls from Spring MVC. */
public final class ControllerEntryPoint implements EntryPoint {

    private static final List<String> CHECKS_OF_RESULTS = List.of(
            "org.springframework.security.access.prepost.PostAuthorize",
            "org.springframework.security.access.prepost.PostFilter");

    /** The servlet filter can guard it before its arguments exist. */
    static boolean isFiltered(Declaration declaration) {
        return declaration.handler && !declaration.needsArguments();
    }

    static IdempotencyScope scope(GuardedMethod method, @Nullable Object[] arguments, Object request) {
        return method.scope(arguments, request, () -> Requests.callerOf(request));
    }

    @Override
    public boolean receives(Declaration declaration) {
        return declaration.handler;
    }

    @Override
    public void check(Declaration declaration) {
        if (isFiltered(declaration)) {
            if (declaration.hasAny(CHECKS_OF_RESULTS) || declaration.typeHasAny(CHECKS_OF_RESULTS)) {
                throw declaration.mistake(
                        "would replay a response that @PostAuthorize or @PostFilter cannot check again",
                        "Check the caller with @PreAuthorize.");
            }
            return;
        }
        if (Requests.writesResponse(declaration.method)) {
            throw declaration.mistake(
                    "would store only the returned value, and not what the method puts into its response or model",
                    "Return a ResponseEntity, or use no parameter in the annotation's expressions.");
        }
        declaration.requireStorableResult();
    }

    @Override
    public @Nullable Object invoke(GuardedMethod method, MethodInvocation invocation) throws Exception {
        Object request = Requests.current(method.declaration);
        @Nullable Object[] arguments = invocation.getArguments();
        if (isFiltered(method.declaration)) {
            Reservation reservation = Requests.reservation(request, method.declaration);
            return reservation == null
                    ? method.proceed(invocation, null)
                    : RequestTransaction.proceed(
                            method, invocation, reservation, () -> scope(method, arguments, request));
        }
        IdempotencyKey key = method.key(arguments, request, () -> Requests.headerKey(request));
        return key == null
                ? method.proceed(invocation, null)
                : new MethodCall(method, invocation, Requests::isFinalAnswer, Requests.replayMarker())
                        .run(scope(method, arguments, request), key, method.fingerprint(arguments, request));
    }
}
