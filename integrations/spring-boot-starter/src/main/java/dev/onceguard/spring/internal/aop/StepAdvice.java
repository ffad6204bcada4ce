package dev.onceguard.spring.internal.aop;

import static java.util.Objects.requireNonNull;

import dev.onceguard.ResultCodec;
import dev.onceguard.spring.RecoveryPoint;
import dev.onceguard.spring.SafeToRepeat;
import dev.onceguard.spring.internal.Reservations;
import dev.onceguard.spring.internal.SetupException;
import dev.onceguard.spring.internal.json.Arguments;
import dev.onceguard.spring.internal.json.Json;
import dev.onceguard.spring.internal.transaction.Attempt;
import dev.onceguard.spring.internal.transaction.Recovery;
import dev.onceguard.spring.internal.transaction.SpringTransactions;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Pointcut;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.ComposablePointcut;
import org.springframework.aop.support.annotation.AnnotationMatchingPointcut;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.core.KotlinDetector;
import org.springframework.core.MethodClassKey;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.scheduling.annotation.Async;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.function.SingletonSupplier;

/** The advice of {@link RecoveryPoint} and {@link SafeToRepeat}. It runs inside the method's transaction. */
final class StepAdvice implements MethodInterceptor {

    private record Point(
            String name, boolean writes, Supplier<ResultCodec<Object>> codec, Supplier<Arguments> arguments) {}

    private final BeanFactory beans;
    private final Map<MethodClassKey, Optional<Point>> points = new ConcurrentHashMap<>();

    StepAdvice(BeanFactory beans) {
        this.beans = beans;
    }

    static Pointcut pointcut() {
        return new ComposablePointcut(new AnnotationMatchingPointcut(null, RecoveryPoint.class, true))
                .union(new AnnotationMatchingPointcut(null, SafeToRepeat.class, true));
    }

    /** Throws the mistakes of a bean's annotations. */
    void register(Class<?> type) {
        if (AnnotationUtils.isCandidateClass(type, RecoveryPoint.class)) {
            ReflectionUtils.MethodFilter annotated =
                    method -> AnnotatedElementUtils.hasAnnotation(method, RecoveryPoint.class)
                            || AnnotatedElementUtils.hasAnnotation(method, SafeToRepeat.class);
            MethodIntrospector.selectMethods(type, annotated).forEach(method -> find(type, method));
        }
    }

    /** Brings out the mistakes that show only once the mapper exists. */
    void prepareAll() {
        points.values().stream().flatMap(Optional::stream).forEach(point -> {
            var unused = point.codec().get();
        });
    }

    @Override
    @SuppressWarnings("NullAway") // It does not see the nullness of type arguments.
    public @Nullable Object invoke(MethodInvocation call) throws Exception {
        Attempt attempt = Attempt.current().orElse(null);
        if (attempt == null) {
            return Reservations.proceed(call);
        }
        Point point = find(AopProxyUtils.ultimateTargetClass(requireNonNull(call.getThis())), call.getMethod())
                .orElse(null);
        if (point == null) {
            SpringTransactions.safeToRepeat(call);
            return attempt.repeatably(() -> Reservations.proceed(call));
        }
        return new Recovery(attempt, point.codec().get(), () -> Reservations.proceed(call))
                .run(call, point.name(), () -> point.arguments().get().digest(call.getArguments()), point.writes());
    }

    private Optional<Point> find(Class<?> beanType, Method called) {
        Class<?> type = ClassUtils.getUserClass(beanType);
        return points.computeIfAbsent(
                new MethodClassKey(called, type), key -> describe(type, AopUtils.getMostSpecificMethod(called, type)));
    }

    private Optional<Point> describe(Class<?> type, Method method) {
        RecoveryPoint annotation = AnnotatedElementUtils.findMergedAnnotation(method, RecoveryPoint.class);
        String subject = (annotation == null ? "@SafeToRepeat" : "@RecoveryPoint") + " on " + type.getName() + "."
                + method.getName() + "() ";
        if (!Methods.canBeAdvised(method)) {
            throw new SetupException(
                    subject
                            + "would have no effect, because a proxy cannot intercept a private, static or final method.",
                    "Remove that modifier.");
        }
        if (annotation == null) {
            return Optional.empty();
        }
        if (AnnotatedElementUtils.hasAnnotation(method, SafeToRepeat.class)) {
            throw new SetupException(
                    subject + "stands beside @SafeToRepeat, which says the opposite.", "Remove one of them.");
        }
        Returned returned = Returned.of(type, method);
        if (returned.async()
                || AnnotatedElementUtils.hasAnnotation(method, Async.class)
                || !returned.canBeStored()
                || KotlinDetector.isSuspendingFunction(method)) {
            throw new SetupException(
                    subject + "cannot store work that goes on after the method has returned.",
                    "Put it on a method that returns a value or void, and is not @Async.");
        }
        return Optional.of(new Point(
                annotation.name().isEmpty() ? type.getSimpleName() + "." + method.getName() : annotation.name(),
                Methods.isItselfTransactional(method),
                SingletonSupplier.of(() -> {
                    Json json = new Json(beans);
                    returned.whyNeverReplayed(json).ifPresent(problem -> {
                        throw new SetupException(subject + problem + ".", Returned.REMEDY);
                    });
                    return returned.recoveryCodec(json);
                }),
                SingletonSupplier.of(() -> new Arguments(method, type, new Json(beans), UnaryOperator.identity()))));
    }
}
