package dev.onceguard.spring.internal.aop;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import org.springframework.transaction.annotation.AnnotationTransactionAttributeSource;

/** What both kinds of advice ask of a bean's method. */
final class Methods {

    private Methods() {}

    static boolean canBeAdvised(Method method) {
        return (method.getModifiers() & (Modifier.PRIVATE | Modifier.STATIC | Modifier.FINAL)) == 0;
    }

    static boolean isTransactional(Class<?> type, Method method) {
        return new AnnotationTransactionAttributeSource(false).getTransactionAttribute(method, type) != null;
    }
}
