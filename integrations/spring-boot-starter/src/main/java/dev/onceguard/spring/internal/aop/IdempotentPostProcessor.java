package dev.onceguard.spring.internal.aop;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.spring.Idempotent;
import dev.onceguard.spring.internal.reactive.Resubscription;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.Pointcut;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.autoproxy.AbstractBeanFactoryAwareAdvisingPostProcessor;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.annotation.AnnotationMatchingPointcut;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.core.Ordered;

/**
 * Checks and advises {@link Idempotent} methods. It adds its advice to the end of any proxy that a bean has by then, and so
 * runs inside transactions, method security and validation, which no order of an advisor could promise.
 */
@SuppressWarnings("serial") // Spring's base class is serializable, but no post-processor is ever serialized.
public final class IdempotentPostProcessor extends AbstractBeanFactoryAwareAdvisingPostProcessor
        implements SmartInitializingSingleton {

    private final Operations operations;
    private final Advisor entrance;
    private final Pointcut monos = Methods.returningMono(new AnnotationMatchingPointcut(null, Idempotent.class, true));
    private final Set<String> advisedEarly = ConcurrentHashMap.newKeySet();

    public IdempotentPostProcessor(Operations operations) {
        this.operations = operations;
        this.advisor = new DefaultPointcutAdvisor(
                new AnnotationMatchingPointcut(null, Idempotent.class, true), (MethodInterceptor) this::invoke);
        this.entrance = new DefaultPointcutAdvisor(
                new AnnotationMatchingPointcut(null, Idempotent.class, true), (MethodInterceptor) this::enter);
        setProxyTargetClass(true);
        // Before the processors that hand beans to listener containers and schedulers.
        setOrder(Ordered.LOWEST_PRECEDENCE - 10);
    }

    public Operations operations() {
        return operations;
    }

    /** Moves the advice behind any that a later processor has added, as that of validation does, and its entrance before all. */
    public void moveInnermost(Object bean) {
        if (bean instanceof Advised proxy && !proxy.isFrozen() && proxy.removeAdvisor(requireNonNull(advisor))) {
            proxy.addAdvisor(advisor);
            proxy.removeAdvisor(entrance);
            proxy.addAdvisor(0, entrance);
        }
    }

    /** Of the proxies around a bean, the one that guards its methods. */
    public Advised guardingProxyOf(Object bean) {
        return bean instanceof Advised proxy && proxy.indexOf(requireNonNull(advisor)) >= 0
                ? proxy
                : guardingProxyOf(
                        requireNonNull(AopProxyUtils.getSingletonTarget(bean), "The bean has lost its proxy"));
    }

    /** For a bean that is injected into itself, or is in a cycle. */
    @Override
    public Object getEarlyBeanReference(Object bean, String name) {
        advisedEarly.add(name);
        return advise(bean, name);
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof IdempotencyGuard guard) {
            return operations.followingTransactions(guard);
        }
        return advisedEarly.remove(name) ? bean : advise(bean, name);
    }

    private Object advise(Object bean, String name) {
        operations.register(name, AopProxyUtils.ultimateTargetClass(bean));
        Object advised = super.postProcessAfterInitialization(bean, name);
        if (advised instanceof Advised proxy
                && !proxy.isFrozen()
                && AopUtils.canApply(monos, AopProxyUtils.ultimateTargetClass(bean))) {
            Resubscription.install(proxy, monos);
        }
        moveInnermost(advised);
        return advised;
    }

    @Override
    public void afterSingletonsInstantiated() {
        operations.prepareAll();
    }

    private @Nullable Object enter(MethodInvocation invocation) throws Throwable {
        GuardedMethod method = methodOf(invocation);
        return method.entryPoint.enter(method, invocation);
    }

    private @Nullable Object invoke(MethodInvocation invocation) throws Throwable {
        GuardedMethod method = methodOf(invocation);
        return method.entryPoint.invoke(method, invocation);
    }

    private GuardedMethod methodOf(MethodInvocation invocation) {
        Class<?> type = AopProxyUtils.ultimateTargetClass(requireNonNull(invocation.getThis()));
        return requireNonNull(operations.find(type, invocation.getMethod()));
    }
}
