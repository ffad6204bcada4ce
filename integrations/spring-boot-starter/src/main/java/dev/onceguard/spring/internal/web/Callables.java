package dev.onceguard.spring.internal.web;

import dev.onceguard.spring.internal.transaction.Attempt;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.web.context.request.NativeWebRequest;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.context.request.async.CallableProcessingInterceptor;
import org.springframework.web.context.request.async.WebAsyncTask;
import org.springframework.web.context.request.async.WebAsyncUtils;

/** Takes an attempt along to the thread on which MVC runs the {@code Callable} that a controller has returned. */
final class Callables implements CallableProcessingInterceptor {

    private final Supplier<Runnable> entrance;
    private Runnable leave = () -> {};

    private Callables(Supplier<Runnable> entrance) {
        this.entrance = entrance;
    }

    static void follow(Attempt attempt, @Nullable Object returned) {
        if ((returned instanceof Callable || returned instanceof WebAsyncTask)
                && RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes current) {
            WebAsyncUtils.getAsyncManager(current.getRequest())
                    .registerCallableInterceptor(Callables.class, new Callables(attempt.handOver()));
        }
    }

    @Override
    public <T> void preProcess(NativeWebRequest request, Callable<T> task) {
        leave = entrance.get();
    }

    @Override
    public <T> void postProcess(NativeWebRequest request, Callable<T> task, @Nullable Object result) {
        leave.run();
    }
}
