package dev.onceguard.spring.internal.web;

import dev.onceguard.ResultUnavailableException;
import dev.onceguard.spring.internal.aop.Declaration;
import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.aopalliance.aop.Advice;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.AfterAdvice;
import org.springframework.aop.BeforeAdvice;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AdvisedSupport;
import org.springframework.aop.framework.ReflectiveMethodInvocation;
import org.springframework.aop.interceptor.ExposeInvocationInterceptor;
import org.springframework.util.ReflectionUtils;

/**
 * Runs the advice that may deny a caller, up to a stand-in for the method. That is Spring Security's, and the application's own before or
 * around the method. The stand-in throws nothing, so no fallback runs, and returns an empty result.
 *
 * @param answer what an advice returned instead of going on
 */
public record AccessCheck(boolean passed, @Nullable Object answer) {

    private static final List<String> CHECKS_OF_RESULTS = List.of(
            "org.springframework.security.access.prepost.PostAuthorize",
            "org.springframework.security.access.prepost.PostFilter");

    /** The advice that may deny a caller, and the controller behind it. */
    private record Guards(List<Object> chain, Object target) {}

    public static void requireRepeatable(Declaration declaration) {
        if (declaration.hasAny(CHECKS_OF_RESULTS) || declaration.typeHasAny(CHECKS_OF_RESULTS)) {
            throw declaration.mistake(
                    "would replay a response that @PostAuthorize or @PostFilter cannot check again",
                    "Check the caller with @PreAuthorize.");
        }
    }

    /** A 400 or a 404 would tell the client that nothing has run. */
    public static ResultUnavailableException argumentsAreGone(Throwable cause) {
        return new ResultUnavailableException(
                "The request ran, but its arguments can no longer be had, so its access to a replay cannot be checked.",
                cause);
    }

    public static boolean isDenial(Throwable thrown) {
        return thrown.getClass().getName().startsWith("org.springframework.security.");
    }

    public static boolean isNeeded(Object bean, Method method) throws Exception {
        return guardsOf(bean, method) != null;
    }

    /** Throws what the advice throws. */
    public static AccessCheck of(Object bean, Method method, Supplier<@Nullable Object[]> arguments) throws Exception {
        return of(bean, method, arguments, () -> emptyResultOf(method));
    }

    /** With a stand-in that returns {@code result}. */
    public static AccessCheck of(
            Object bean, Method method, Supplier<@Nullable Object[]> arguments, Supplier<@Nullable Object> result)
            throws Exception {
        Guards guards = guardsOf(bean, method);
        return guards == null
                ? new AccessCheck(true, null)
                : new StandIn(bean, guards, method, arguments.get(), result).check();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The future stands for what the method returns.
    private static @Nullable Object emptyResultOf(Method method) {
        Class<?> type = method.getReturnType();
        if (type == CompletableFuture.class || type == CompletionStage.class) {
            return CompletableFuture.completedFuture(null);
        }
        return type == void.class ? null : Array.get(Array.newInstance(type, 1), 0);
    }

    private static @Nullable Guards guardsOf(Object bean, Method method) throws Exception {
        List<Object> chain = new ArrayList<>();
        Object target = bean;
        // A controller of a request's scope has one proxy in another.
        for (; target instanceof Advised proxy; target = proxy.getTargetSource().getTarget()) {
            AdvisedSupport checks = new AdvisedSupport();
            checks.setPreFiltered(proxy.isPreFiltered());
            for (Advisor advisor : proxy.getAdvisors()) {
                if (mayDeny(advisor.getAdvice())) {
                    checks.addAdvisor(advisor);
                }
            }
            chain.addAll(checks.getInterceptorsAndDynamicInterceptionAdvice(method, proxy.getTargetClass()));
        }
        if (chain.isEmpty() || target == null) {
            return null;
        }
        chain.add(0, ExposeInvocationInterceptor.INSTANCE);
        return new Guards(chain, target);
    }

    private static boolean mayDeny(Advice advice) {
        String name = advice.getClass().getName();
        if (advice instanceof AfterAdvice || name.startsWith("dev.onceguard.spring.internal.")) {
            return false;
        }
        return advice instanceof BeforeAdvice
                || name.startsWith("org.springframework.security.")
                || name.endsWith(".AspectJAroundAdvice")
                || !name.startsWith("org.springframework.");
    }

    private static final class StandIn extends ReflectiveMethodInvocation {

        /** An aspect goes on with a clone of the invocation. */
        private final AtomicBoolean reached = new AtomicBoolean();

        private final Supplier<@Nullable Object> result;

        StandIn(
                Object proxy,
                Guards guards,
                Method method,
                @Nullable Object[] arguments,
                Supplier<@Nullable Object> result) {
            super(proxy, guards.target(), method, arguments, guards.target().getClass(), guards.chain());
            this.result = result;
        }

        AccessCheck check() throws Exception {
            Object answer = null;
            try {
                answer = proceed();
            } catch (Throwable e) {
                // Once it is reached, an exception comes of the empty result, unless it is a denial.
                if (!reached.get() || isDenial(e)) {
                    ReflectionUtils.rethrowException(e);
                }
            }
            return new AccessCheck(reached.get(), answer);
        }

        @Override
        protected @Nullable Object invokeJoinpoint() {
            reached.set(true);
            return result.get();
        }
    }
}
