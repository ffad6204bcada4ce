package dev.onceguard.spring.internal.outbox;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.PointcutAdvisor;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.support.AopUtils;
import org.springframework.util.ReflectionUtils;

/** Calls beans from the outbox's threads, which have no user. */
final class Proxies {

    private Proxies() {}

    static @Nullable Object call(Object bean, Method method, @Nullable Object[] arguments) throws Exception {
        Method invocable = AopUtils.selectInvocableMethod(method, bean.getClass());
        ReflectionUtils.makeAccessible(invocable);
        try {
            return invocable.invoke(bean, arguments);
        } catch (InvocationTargetException e) {
            ReflectionUtils.rethrowException(e.getTargetException());
            throw e;
        }
    }

    static boolean checksUser(Object bean, Class<?> type, Method method) {
        return bean instanceof Advised proxy
                && Stream.of(proxy.getAdvisors())
                        .anyMatch(advisor -> isSecurity(advisor)
                                && advisor instanceof PointcutAdvisor security
                                && security.getPointcut().getClassFilter().matches(type)
                                && security.getPointcut().getMethodMatcher().matches(method, type));
    }

    /**
     * Returns a proxy for one call that has passed method security before. The call has this attribute, and all the other advice.
     */
    static Object authorizedOnce(Advised original, String attribute, Object value) {
        ProxyFactory copy = new ProxyFactory();
        copy.setTargetSource(original.getTargetSource());
        copy.setInterfaces(original.getProxiedInterfaces());
        copy.setProxyTargetClass(AopUtils.isCglibProxy(original));
        copy.setExposeProxy(original.isExposeProxy());
        AtomicBoolean used = new AtomicBoolean();
        copy.addAdvice((MethodInterceptor) call -> {
            // The method may get at this proxy, by AopContext.
            if (used.getAndSet(true)) {
                return call(original, call.getMethod(), call.getArguments());
            }
            ((ProxyMethodInvocation) call).setUserAttribute(attribute, value);
            return call.proceed();
        });
        Stream.of(original.getAdvisors())
                .filter(advisor -> !isSecurity(advisor))
                .forEach(copy::addAdvisor);
        return copy.getProxy(original.getClass().getClassLoader());
    }

    private static boolean isSecurity(Advisor advisor) {
        return Stream.of(advisor, advisor.getAdvice())
                .anyMatch(part -> part.getClass().getName().startsWith("org.springframework.security."));
    }
}
