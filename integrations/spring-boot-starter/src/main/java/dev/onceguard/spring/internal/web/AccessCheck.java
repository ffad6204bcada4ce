package dev.onceguard.spring.internal.web;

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
record AccessCheck(boolean passed, @Nullable Object answer) {

    /** Throws what the advice throws. */
    static AccessCheck of(Object bean, Method method, Supplier<@Nullable Object[]> arguments) throws Exception {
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
            return new AccessCheck(true, null);
        }
        chain.add(0, ExposeInvocationInterceptor.INSTANCE);
        return new StandIn(bean, target, method, arguments.get(), chain).check();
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

        StandIn(Object proxy, Object target, Method method, @Nullable Object[] arguments, List<Object> chain) {
            super(proxy, target, method, arguments, target.getClass(), chain);
        }

        AccessCheck check() throws Exception {
            Object answer = null;
            try {
                answer = proceed();
            } catch (Throwable e) {
                // Once it is reached, an exception comes of the empty result, unless it is a denial.
                if (!reached.get() || e.getClass().getName().startsWith("org.springframework.security.")) {
                    ReflectionUtils.rethrowException(e);
                }
            }
            return new AccessCheck(reached.get(), answer);
        }

        @Override
        @SuppressWarnings("FutureReturnValueIgnored") // The future stands for what the method returns.
        protected @Nullable Object invokeJoinpoint() {
            reached.set(true);
            Class<?> type = getMethod().getReturnType();
            if (type == CompletableFuture.class || type == CompletionStage.class) {
                return CompletableFuture.completedFuture(null);
            }
            return type == void.class ? null : Array.get(Array.newInstance(type, 1), 0);
        }
    }
}
