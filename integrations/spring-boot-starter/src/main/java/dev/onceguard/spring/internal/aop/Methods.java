package dev.onceguard.spring.internal.aop;

import static java.util.Objects.requireNonNull;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_NEVER;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_NOT_SUPPORTED;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_REQUIRES_NEW;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_SUPPORTS;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.MethodMatcher;
import org.springframework.aop.Pointcut;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.ComposablePointcut;
import org.springframework.aop.support.StaticMethodMatcherPointcut;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.annotation.BeanFactoryAnnotationUtils;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.scheduling.annotation.Async;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionManager;
import org.springframework.transaction.annotation.AnnotationTransactionAttributeSource;
import org.springframework.transaction.annotation.TransactionManagementConfigurer;
import org.springframework.transaction.interceptor.TransactionAttribute;

/** What the annotations ask of a bean's method. */
public final class Methods {

    public static final String COMMITS_TOO_SOON =
            "is under a blocking transaction manager, which would commit before its Mono has run";
    public static final String COMMITS_TOO_SOON_REMEDY =
            "Name a ReactiveTransactionManager in its @Transactional, or move that to a blocking method that the Mono calls.";

    private Methods() {}

    /** Those of {@code annotated} whose advice gets a {@code Mono}. */
    public static Pointcut returningMono(Pointcut annotated) {
        MethodMatcher mono = new StaticMethodMatcherPointcut() {
            @Override
            public boolean matches(Method method, Class<?> type) {
                return Returned.Shape.of(type, AopUtils.getMostSpecificMethod(method, type)) == Returned.Shape.MONO;
            }
        };
        return new ComposablePointcut(annotated).intersection(mono);
    }

    public static boolean commitsBeforeItsMono(Class<?> type, Method method, BeanFactory beans) {
        return Returned.Shape.of(type, method) == Returned.Shape.MONO
                && alwaysHasTransaction(type, method)
                && managerOf(requireNonNull(transactionOf(type, method)), beans) instanceof PlatformTransactionManager;
    }

    /** Whether the method runs in a transaction that its caller has open. */
    public static boolean joinsCaller(Class<?> type, Method method) {
        TransactionAttribute transaction = transactionOf(type, method);
        return transaction == null
                || !Set.of(PROPAGATION_REQUIRES_NEW, PROPAGATION_NOT_SUPPORTED)
                        .contains(transaction.getPropagationBehavior());
    }

    public static boolean canBeAdvised(Method method) {
        return (method.getModifiers() & (Modifier.PRIVATE | Modifier.STATIC | Modifier.FINAL)) == 0;
    }

    public static boolean isItselfTransactional(Method method) {
        return MergedAnnotations.from(method, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY).stream()
                .anyMatch(annotation -> annotation.getType().getSimpleName().equals("Transactional"));
    }

    public static boolean isAsync(Class<?> type, Method method) {
        return AnnotatedElementUtils.hasAnnotation(method, Async.class)
                || AnnotatedElementUtils.hasAnnotation(type, Async.class);
    }

    public static boolean isTransactional(Class<?> type, Method method) {
        return transactionOf(type, method) != null;
    }

    static boolean alwaysHasTransaction(Class<?> type, Method method) {
        TransactionAttribute transaction = transactionOf(type, method);
        return transaction != null
                && !Set.of(PROPAGATION_SUPPORTS, PROPAGATION_NOT_SUPPORTED, PROPAGATION_NEVER)
                        .contains(transaction.getPropagationBehavior());
    }

    private static @Nullable TransactionManager managerOf(TransactionAttribute transaction, BeanFactory beans) {
        String qualifier = transaction.getQualifier();
        if (qualifier != null && !qualifier.isEmpty()) {
            return BeanFactoryAnnotationUtils.qualifiedBeanOfType(beans, TransactionManager.class, qualifier);
        }
        TransactionManagementConfigurer configurer =
                beans.getBeanProvider(TransactionManagementConfigurer.class).getIfUnique();
        return configurer != null
                ? configurer.annotationDrivenTransactionManager()
                : beans.getBeanProvider(TransactionManager.class).getIfUnique();
    }

    private static @Nullable TransactionAttribute transactionOf(Class<?> type, Method method) {
        return new AnnotationTransactionAttributeSource(false).getTransactionAttribute(method, type);
    }
}
