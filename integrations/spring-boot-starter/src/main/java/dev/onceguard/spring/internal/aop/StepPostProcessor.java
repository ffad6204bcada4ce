package dev.onceguard.spring.internal.aop;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.autoproxy.AbstractBeanFactoryAwareAdvisingPostProcessor;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.core.Ordered;

/** Puts the {@link StepAdvice} at the end of any proxy that a bean has, and so inside its transactions. */
@SuppressWarnings("serial") // Spring's base class is serializable, but no post-processor is ever serialized.
public final class StepPostProcessor extends AbstractBeanFactoryAwareAdvisingPostProcessor
        implements SmartInitializingSingleton {

    private final StepAdvice advice;
    private final Set<String> advisedEarly = ConcurrentHashMap.newKeySet();

    public StepPostProcessor(BeanFactory beans) {
        this.advice = new StepAdvice(beans);
        this.advisor = new DefaultPointcutAdvisor(StepAdvice.pointcut(), advice);
        setProxyTargetClass(true);
        setOrder(Ordered.LOWEST_PRECEDENCE - 11);
    }

    /** For a bean that is injected into itself, or is in a cycle. */
    @Override
    public Object getEarlyBeanReference(Object bean, String name) {
        advisedEarly.add(name);
        return advise(bean, name);
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        return advisedEarly.remove(name) ? bean : advise(bean, name);
    }

    private Object advise(Object bean, String name) {
        advice.register(AopProxyUtils.ultimateTargetClass(bean));
        return super.postProcessAfterInitialization(bean, name);
    }

    @Override
    public void afterSingletonsInstantiated() {
        advice.prepareAll();
    }
}
