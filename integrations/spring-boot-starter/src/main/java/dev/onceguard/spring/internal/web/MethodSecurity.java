package dev.onceguard.spring.internal.web;

import java.lang.reflect.Method;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.DefaultAdvisorChainFactory;
import org.springframework.aop.framework.ReflectiveMethodInvocation;

/** Runs Spring Security's advice on a method, and neither the method nor its other advice. */
final class MethodSecurity extends ReflectiveMethodInvocation {

    private boolean reached;

    private MethodSecurity(Advised proxy, Method method, Object[] arguments, List<Object> checks) {
        super(proxy, proxy, method, arguments, proxy.getTargetClass(), checks);
    }

    /** Throws what the checks throw. False is for a denial that a handler has turned into a value. */
    static boolean permits(Object bean, Method method, Supplier<Object[]> arguments) {
        if (!(bean instanceof Advised proxy)) {
            return true;
        }
        List<Object> checks =
                DefaultAdvisorChainFactory.INSTANCE
                        .getInterceptorsAndDynamicInterceptionAdvice(proxy, method, proxy.getTargetClass())
                        .stream()
                        .filter(advice -> advice.getClass().getName().startsWith("org.springframework.security."))
                        .toList();
        return checks.isEmpty() || new MethodSecurity(proxy, method, arguments.get(), checks).isReached();
    }

    private boolean isReached() {
        try {
            proceed();
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new UndeclaredThrowableException(e);
        }
        return reached;
    }

    @Override
    protected @Nullable Object invokeJoinpoint() {
        reached = true;
        return null;
    }
}
