package dev.onceguard.spring.internal.kotlin;

import static java.util.Objects.requireNonNull;

import dev.onceguard.spring.internal.reactive.Place;
import java.lang.reflect.Method;
import java.util.concurrent.CompletableFuture;
import kotlin.coroutines.Continuation;
import kotlin.coroutines.CoroutineContext;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.Pointcut;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.core.CoroutinesUtils;
import reactor.core.publisher.Mono;
import reactor.util.context.Context;
import reactor.util.context.ContextView;

/**
 * The two ends of a suspend function's advice, which sees the function as a {@code Mono}. A cancelled {@code Mono} falls silent at
 * once, while its coroutine may block, clean up or even return. So a cancellation goes past all advice, straight to the coroutine,
 * and the transaction and the record end with what that then does.
 */
public final class SuspendAdvice {

    /** In the Reactor context, from the outer end to the inner. */
    private record Cancellation(CompletableFuture<Void> signal) {}

    private final Advised proxy;
    private final Advisor innermost;

    private SuspendAdvice(Advised proxy, Pointcut functions) {
        this.proxy = proxy;
        this.innermost = new DefaultPointcutAdvisor(functions, (MethodInterceptor) this::callFunction);
    }

    static void install(Advised proxy, Pointcut functions) {
        proxy.addAdvisor(0, new DefaultPointcutAdvisor(functions, (MethodInterceptor) SuspendAdvice::enter));
        proxy.addAdvisor(new SuspendAdvice(proxy, functions).innermost);
    }

    /** Returns a {@code Mono} whose subscriber's thread runs the function's advice, and may block there until the function ends. */
    public static Object callInPlace(Method function, Object proxy, @Nullable Object[] arguments) {
        return CoroutinesUtils.invokeSuspendingFunction(Coroutine.IN_PLACE, function, proxy, arguments);
    }

    private static @Nullable Object enter(MethodInvocation call) throws Throwable {
        GuardedWork enclosing = callersContext(call).get(GuardedWork.KEY);
        Object result = call.proceed();
        if (!(result instanceof Mono<?> advised)) {
            return result;
        }
        return Mono.create(sink -> {
            Cancellation cancellation = new Cancellation(new CompletableFuture<>());
            CompletableFuture<@Nullable Object> end = new CompletableFuture<>();
            sink.onCancel(() -> {
                if (enclosing != null) {
                    enclosing.outlasts(end);
                }
                cancellation.signal().complete(null);
            });
            var unused = advised.contextWrite(Context.of(sink.contextView()).put(Cancellation.class, cancellation))
                    .toFuture()
                    .whenComplete((value, failure) -> {
                        end.complete(null);
                        if (failure == null) {
                            sink.success(value);
                        } else if (!cancellation.signal().isDone()) {
                            sink.error(failure);
                        }
                    });
        });
    }

    private @Nullable Object callFunction(MethodInvocation call) throws Throwable {
        Advisor[] advisors = proxy.getAdvisors();
        if (advisors[advisors.length - 1] != innermost) {
            // Someone has added advice since, which must not be passed over.
            return call.proceed();
        }
        Method function = call.getMethod();
        Object target = requireNonNull(call.getThis());
        @Nullable Object[] arguments = call.getArguments().clone();
        CoroutineContext caller = callersContext(call);
        return Mono.create(sink -> {
            ContextView context = sink.contextView();
            Coroutine coroutine = new Coroutine(caller, new GuardedWork(Place.onEachThread(context)), sink);
            sink.onCancel(coroutine::cancel);
            context.<Cancellation>getOrEmpty(Cancellation.class).ifPresent(cancellation -> {
                var unused = cancellation.signal().thenRun(coroutine::cancel);
            });
            coroutine.start(function, target, arguments);
        });
    }

    private static CoroutineContext callersContext(MethodInvocation call) {
        @Nullable Object[] arguments = call.getArguments();
        return ((Continuation<?>) requireNonNull(arguments[arguments.length - 1])).getContext();
    }
}
