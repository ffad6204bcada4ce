package dev.onceguard.spring.internal.aop;

import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;

/** Calls from the application's own code. It receives what no other entry point does. */
public final class BeanEntryPoint implements EntryPoint {

    @Override
    public boolean receives(Declaration declaration) {
        return true;
    }

    @Override
    public void check(Declaration declaration) {
        if (declaration.handler) {
            throw declaration.mistake("needs Spring MVC or WebFlux", "Add the Boot starter of either.");
        }
        declaration.requireKey();
        if (declaration.scope == null) {
            throw declaration.mistake(
                    "has no scope, so one caller could get another's result",
                    "Say whose key it is, as in scope = \"#order.customer\". If all callers share their keys, write scope = \"'shared'\".");
        }
        declaration.requireStorableResult();
    }

    @Override
    public @Nullable Object invoke(GuardedMethod method, MethodInvocation invocation) throws Exception {
        if (method.declaration.resumable) {
            return method.resumables().invoke(method, invocation);
        }
        @Nullable Object[] arguments = invocation.getArguments();
        return MethodCall.of(method, invocation).run(() -> method.identify(arguments, null));
    }
}
