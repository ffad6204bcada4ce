package dev.onceguard.spring.internal.kotlin;

import dev.onceguard.spring.Idempotent;
import dev.onceguard.spring.RecoveryPoint;
import dev.onceguard.spring.SafeToRepeat;
import java.lang.reflect.Method;
import java.util.stream.Stream;
import org.springframework.aop.Pointcut;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.StaticMethodMatcherPointcut;
import org.springframework.beans.factory.config.SmartInstantiationAwareBeanPostProcessor;
import org.springframework.core.KotlinDetector;
import org.springframework.core.annotation.AnnotatedElementUtils;

/** Gives annotated suspend functions their {@link SuspendAdvice}. It has no order, and so sees each proxy complete. */
public final class SuspendSupport implements SmartInstantiationAwareBeanPostProcessor {

    private static final Pointcut ANNOTATED = new StaticMethodMatcherPointcut() {
        @Override
        public boolean matches(Method called, Class<?> type) {
            Method method = AopUtils.getMostSpecificMethod(called, type);
            return Functions.suspends(method)
                    && Stream.of(Idempotent.class, RecoveryPoint.class, SafeToRepeat.class)
                            .anyMatch(annotation -> AnnotatedElementUtils.hasAnnotation(method, annotation));
        }
    };

    /** For a bean that is injected into itself, or is in a cycle. */
    @Override
    public Object getEarlyBeanReference(Object bean, String name) {
        return postProcessAfterInitialization(bean, name);
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (KotlinDetector.isKotlinPresent()
                && bean instanceof Advised proxy
                && !proxy.isFrozen()
                && AopUtils.canApply(ANNOTATED, AopProxyUtils.ultimateTargetClass(bean))) {
            SuspendAdvice.install(proxy, ANNOTATED);
        }
        return bean;
    }
}
