package dev.onceguard.spring.internal.advice;

import static java.util.Objects.requireNonNull;

import dev.onceguard.spring.Idempotent;
import dev.onceguard.spring.internal.aop.Declaration;
import dev.onceguard.spring.internal.aop.Operations;
import dev.onceguard.spring.internal.aop.Returned;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.Pointcut;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.annotation.AnnotationMatchingPointcut;
import org.springframework.transaction.interceptor.TransactionInterceptor;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Has the duplicates of a call wait before their transactions begin. In one, each would hold a connection while it waits for the
 * first call's lock.
 */
final class DuplicateQueue implements MethodInterceptor {

    /** After that a duplicate goes on, and the store bounds its wait. */
    private static final long LONGEST_WAIT_SECONDS = 30;

    private final Operations operations;
    private final BooleanSupplier recordsJoin;
    private final Map<Object, CountDownLatch> running = new ConcurrentHashMap<>();

    DuplicateQueue(Operations operations, BooleanSupplier recordsJoin) {
        this.operations = operations;
        this.recordsJoin = recordsJoin;
    }

    void install(Advised proxy) {
        Pointcut guarded = new AnnotationMatchingPointcut(null, Idempotent.class, true);
        Advisor[] advisors = proxy.getAdvisors();
        for (int i = 0; i < advisors.length && !equals(advisors[i].getAdvice()); i++) {
            if (advisors[i].getAdvice() instanceof TransactionInterceptor
                    && AopUtils.canApply(guarded, requireNonNull(proxy.getTargetClass()))) {
                proxy.addAdvisor(i, new DefaultPointcutAdvisor(guarded, this));
                return;
            }
        }
    }

    @Override
    public @Nullable Object invoke(MethodInvocation call) throws Throwable {
        Object identity = identityOf(call);
        CountDownLatch turn = new CountDownLatch(1);
        if (identity == null || !awaitTurn(identity, turn)) {
            return call.proceed();
        }
        try {
            return call.proceed();
        } finally {
            running.remove(identity);
            turn.countDown();
        }
    }

    private boolean awaitTurn(Object identity, CountDownLatch turn) {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(LONGEST_WAIT_SECONDS);
        try {
            for (CountDownLatch ahead; (ahead = running.putIfAbsent(identity, turn)) != null; ) {
                if (!ahead.await(deadline - System.nanoTime(), TimeUnit.NANOSECONDS)) {
                    return false;
                }
            }
            return true;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    /** Null for a call that is not to wait here. */
    private @Nullable Object identityOf(MethodInvocation call) {
        Declaration declaration = requireNonNull(operations.find(
                        AopProxyUtils.ultimateTargetClass(requireNonNull(call.getThis())), call.getMethod()))
                .declaration;
        if (declaration.handler
                || !declaration.transactional
                || Returned.Shape.of(declaration.type, declaration.method) == Returned.Shape.MONO
                || TransactionSynchronizationManager.isActualTransactionActive()
                || !recordsJoin.getAsBoolean()) {
            return null;
        }
        try {
            String key = requireNonNull(declaration.key).text(call.getArguments(), null);
            String caller = declaration.scope == null ? "" : declaration.scope.text(call.getArguments(), null);
            return key == null || caller == null ? null : List.of(declaration.name, caller, key);
        } catch (RuntimeException e) {
            // It may need the transaction. If not, the guard will meet the same.
            return null;
        }
    }
}
