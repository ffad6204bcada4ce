package dev.onceguard.spring.internal.reactive;

import static java.util.Objects.requireNonNull;

import dev.onceguard.spring.internal.Reservations;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.Pointcut;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.transaction.interceptor.TransactionInterceptor;
import reactor.core.publisher.Mono;

/**
 * Gives each further subscription an invocation of its own. Spring's reactive advice proceeds whenever it is subscribed to, and an
 * invocation that has proceeded once skips all advice: {@code retry()} on a transactional method would run it unguarded.
 */
public final class Resubscription implements MethodInterceptor {

    private Resubscription() {}

    /** Outermost for the caller's retries, and before the transaction for those of an aspect. */
    public static void install(Advised proxy, Pointcut methods) {
        Carrier.install();
        Advisor advisor = new DefaultPointcutAdvisor(methods, new Resubscription());
        Advisor[] advisors = proxy.getAdvisors();
        for (int i = advisors.length - 1; i >= 0; i--) {
            if (i == 0 || advisors[i].getAdvice() instanceof TransactionInterceptor) {
                proxy.addAdvisor(i, advisor);
            }
        }
    }

    static boolean isOn(Object bean) {
        return bean instanceof Advised proxy
                && Stream.of(proxy.getAdvisors()).anyMatch(advisor -> advisor.getAdvice() instanceof Resubscription);
    }

    @Override
    public @Nullable Object invoke(MethodInvocation call) throws Throwable {
        ProxyMethodInvocation fresh = (ProxyMethodInvocation) ((ProxyMethodInvocation) call).invocableClone();
        Object returned = call.proceed();
        if (!(returned instanceof Mono<?> first)) {
            return returned;
        }
        AtomicBoolean subscribed = new AtomicBoolean();
        return Mono.<Object>defer(() -> subscribed.getAndSet(true)
                        ? Monos.from(() -> Reservations.proceed(fresh.invocableClone()))
                        : first)
                .onErrorMap(ReactiveParticipation.CommitForbidden.class, Resubscription::methodsOwnFailure);
    }

    /** Spring tries to commit after a checked exception, and then puts the commit's failure in that one's place. */
    private static Throwable methodsOwnFailure(ReactiveParticipation.CommitForbidden forbidden) {
        Throwable cause = requireNonNull(forbidden.getCause());
        return List.of(forbidden.getSuppressed()).contains(cause) ? cause : forbidden;
    }
}
