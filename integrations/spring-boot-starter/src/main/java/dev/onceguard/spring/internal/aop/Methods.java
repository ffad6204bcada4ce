package dev.onceguard.spring.internal.aop;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.transaction.annotation.AnnotationTransactionAttributeSource;

/** What both kinds of advice ask of a bean's method. */
final class Methods {

    private Methods() {}

    static boolean canBeAdvised(Method method) {
        return (method.getModifiers() & (Modifier.PRIVATE | Modifier.STATIC | Modifier.FINAL)) == 0;
    }

    static boolean isItselfTransactional(Method method) {
        return MergedAnnotations.from(method, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY).stream()
                .anyMatch(annotation -> annotation.getType().getSimpleName().equals("Transactional"));
    }

    static boolean isTransactional(Class<?> type, Method method) {
        return new AnnotationTransactionAttributeSource(false).getTransactionAttribute(method, type) != null;
    }
}
