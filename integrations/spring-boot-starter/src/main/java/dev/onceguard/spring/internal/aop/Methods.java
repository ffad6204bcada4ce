package dev.onceguard.spring.internal.aop;

import static org.springframework.transaction.TransactionDefinition.PROPAGATION_NEVER;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_NOT_SUPPORTED;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_SUPPORTS;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.scheduling.annotation.Async;
import org.springframework.transaction.annotation.AnnotationTransactionAttributeSource;
import org.springframework.transaction.interceptor.TransactionAttribute;

/** What the annotations ask of a bean's method. */
public final class Methods {

    private Methods() {}

    public static boolean canBeAdvised(Method method) {
        return (method.getModifiers() & (Modifier.PRIVATE | Modifier.STATIC | Modifier.FINAL)) == 0;
    }

    static boolean isItselfTransactional(Method method) {
        return MergedAnnotations.from(method, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY).stream()
                .anyMatch(annotation -> annotation.getType().getSimpleName().equals("Transactional"));
    }

    public static boolean isAsync(Class<?> type, Method method) {
        return AnnotatedElementUtils.hasAnnotation(method, Async.class)
                || AnnotatedElementUtils.hasAnnotation(type, Async.class);
    }

    static boolean isTransactional(Class<?> type, Method method) {
        return transactionOf(type, method) != null;
    }

    static boolean alwaysHasTransaction(Class<?> type, Method method) {
        TransactionAttribute transaction = transactionOf(type, method);
        return transaction != null
                && !Set.of(PROPAGATION_SUPPORTS, PROPAGATION_NOT_SUPPORTED, PROPAGATION_NEVER)
                        .contains(transaction.getPropagationBehavior());
    }

    private static @Nullable TransactionAttribute transactionOf(Class<?> type, Method method) {
        return new AnnotationTransactionAttributeSource(false).getTransactionAttribute(method, type);
    }
}
