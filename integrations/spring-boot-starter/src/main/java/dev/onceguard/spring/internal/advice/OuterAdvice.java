package dev.onceguard.spring.internal.advice;

import dev.onceguard.spring.internal.aop.Operations;
import java.util.function.BooleanSupplier;
import org.springframework.aop.framework.Advised;
import org.springframework.beans.factory.config.BeanPostProcessor;

/** Adds the advice that has its place beside another's, once a bean's proxy is complete. It has no order, and so comes last. */
public final class OuterAdvice implements BeanPostProcessor {

    private final DuplicateQueue duplicates;

    /** {@code recordsJoin} says whether a record is written in its method's transaction. */
    public OuterAdvice(Operations operations, BooleanSupplier recordsJoin) {
        this.duplicates = new DuplicateQueue(operations, recordsJoin);
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof Advised proxy && !proxy.isFrozen()) {
            duplicates.install(proxy);
            AsyncHandover.install(proxy);
        }
        return bean;
    }
}
