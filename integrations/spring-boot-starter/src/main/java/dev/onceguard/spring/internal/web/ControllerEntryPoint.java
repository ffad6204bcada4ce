package dev.onceguard.spring.internal.web;

import dev.onceguard.IdempotencyScope;
import dev.onceguard.Reservation;
import dev.onceguard.spring.internal.aop.Declaration;
import dev.onceguard.spring.internal.aop.EntryPoint;
import dev.onceguard.spring.internal.aop.GuardedMethod;
import dev.onceguard.spring.internal.kotlin.Functions;
import java.io.OutputStream;
import java.io.Writer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;

/**
 * Calls from Spring MVC. The {@link HandlerFilter} stores and replays the response. The key is claimed by the {@link
 * ClaimingAdapter}, or if it needs the method's arguments, by an {@link ArgumentClaim}.
 */
public final class ControllerEntryPoint implements EntryPoint {

    static IdempotencyScope scope(GuardedMethod method, @Nullable Object[] arguments, Object request) {
        return method.scope(arguments, request, () -> Requests.callerOf(request));
    }

    @Override
    public boolean receives(Declaration declaration) {
        return declaration.handler;
    }

    @Override
    public void check(Declaration declaration) {
        AccessCheck.requireRepeatable(declaration);
        if (!declaration.needsArguments()) {
            return;
        }
        if (Stream.of(declaration.method.getParameterTypes())
                .anyMatch(type -> OutputStream.class.isAssignableFrom(type) || Writer.class.isAssignableFrom(type))) {
            throw declaration.mistake(
                    "would not store what it writes, since its stream or writer is opened before its key is known",
                    "Take the HttpServletResponse as the parameter.");
        }
    }

    @Override
    public @Nullable Object enter(GuardedMethod method, MethodInvocation invocation) throws Throwable {
        return method.declaration.needsArguments() ? ArgumentClaim.around(method, invocation) : invocation.proceed();
    }

    @Override
    public @Nullable Object invoke(GuardedMethod method, MethodInvocation invocation) throws Exception {
        Object request = Requests.current(method.declaration);
        IdempotencyScope claimed = ArgumentClaim.scopeOf(invocation);
        if (claimed == null && method.declaration.needsArguments()) {
            return StoredValues.run(method, invocation, request);
        }
        Reservation reservation = Requests.reservation(request, method.declaration);
        if (reservation == null) {
            return method.proceed(invocation, null);
        }
        Supplier<IdempotencyScope> scope =
                () -> claimed != null ? claimed : scope(method, invocation.getArguments(), request);
        return HandlerWork.follow(
                request,
                Functions.suspends(method.declaration.method),
                () -> RequestTransaction.proceed(method, invocation, reservation, scope));
    }
}
