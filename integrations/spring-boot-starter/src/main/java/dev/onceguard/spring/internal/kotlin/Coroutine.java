package dev.onceguard.spring.internal.kotlin;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Executor;
import kotlin.ResultKt;
import kotlin.Unit;
import kotlin.coroutines.Continuation;
import kotlin.coroutines.ContinuationInterceptor;
import kotlin.coroutines.ContinuationKt;
import kotlin.coroutines.CoroutineContext;
import kotlin.jvm.functions.Function1;
import kotlinx.coroutines.CompletableJob;
import kotlinx.coroutines.Dispatchers;
import kotlinx.coroutines.ExecutorsKt;
import kotlinx.coroutines.JobKt;
import kotlinx.coroutines.reactor.ReactorContext;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;
import reactor.core.publisher.MonoSink;

/**
 * One run of a suspend function, in its caller's context. Kotlin's own builders drop what a cancelled coroutine returns, and a retry
 * would then repeat work that is done.
 */
final class Coroutine implements Continuation<@Nullable Object> {

    /** Under the unconfined dispatcher, a coroutine that is started by another would wait for that one to stop blocking. */
    static final CoroutineContext IN_PLACE = ExecutorsKt.from((Executor) Runnable::run);

    private final CompletableJob job = JobKt.Job(null);
    private final GuardedWork work;
    private final MonoSink<Object> sink;
    private final CoroutineContext context;

    Coroutine(CoroutineContext caller, GuardedWork work, MonoSink<Object> sink) {
        this.work = work;
        this.sink = sink;
        this.context =
                caller.plus(dispatcherFor(caller)).plus(job).plus(work).plus(new ReactorContext(sink.contextView()));
    }

    /** The one that it would have had without the guard. */
    private static CoroutineContext dispatcherFor(CoroutineContext caller) {
        ContinuationInterceptor own = caller.get(ContinuationInterceptor.Key);
        if (own == null) {
            return Dispatchers.getDefault();
        }
        return own.equals(IN_PLACE) ? Dispatchers.getUnconfined() : own;
    }

    void start(Method function, Object target, @Nullable Object[] arguments) {
        Function1<Continuation<? super @Nullable Object>, @Nullable Object> body = continuation -> {
            arguments[arguments.length - 1] = continuation;
            try {
                JobKt.ensureActive(job);
                ReflectionUtils.makeAccessible(function);
                return function.invoke(target, arguments);
            } catch (InvocationTargetException e) {
                return ResultKt.createFailure(e.getTargetException());
            } catch (IllegalAccessException e) {
                return ResultKt.createFailure(e);
            }
        };
        ContinuationKt.startCoroutine(body, this);
    }

    void cancel() {
        job.cancel(new CancellationException("The caller was cancelled"));
    }

    @Override
    public CoroutineContext getContext() {
        return context;
    }

    /** The job is complete only once the children that the function has given it are. */
    @Override
    public void resumeWith(@Nullable Object result) {
        try {
            ResultKt.throwOnFailure(result);
        } catch (Throwable failure) {
            job.completeExceptionally(failure);
            var unused = GuardedWork.endOf(job)
                    .thenCompose(ended -> work.cancelledPartsHaveStopped())
                    .thenRun(() -> {
                        work.end();
                        sink.error(failure);
                    });
            return;
        }
        job.complete();
        var unused = GuardedWork.endOf(job).thenRun(() -> {
            work.end();
            sink.success(result instanceof Unit ? null : result);
        });
    }
}
