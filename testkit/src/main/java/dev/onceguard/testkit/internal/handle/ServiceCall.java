package dev.onceguard.testkit.internal.handle;

import dev.onceguard.testkit.internal.node.Deed;
import dev.onceguard.testkit.internal.node.Gate;
import dev.onceguard.testkit.internal.node.Passage;
import dev.onceguard.testkit.internal.node.Point;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** One call to an outside service. {@code timeout} makes what it throws when no reply comes. */
record ServiceCall(Point point, Object arguments, Class<?> returned, Callable<Exception> timeout, Gate.Work work)
        implements Passage {

    /** A future is awaited, so that the effect falls within the call. */
    @Override
    public @Nullable Object run() throws Throwable {
        Object result = work.run();
        if (result instanceof CompletionStage<?> stage) {
            stage.toCompletableFuture().handle((value, failure) -> true).join();
        }
        return result;
    }

    @Override
    public Deed deed(@Nullable Object result, boolean failed) {
        return Deed.of(
                (failed ? "gets an exception from " : "calls ") + point.name(),
                List.of(new Deed.Effect(point, arguments)));
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // The service's caller gets it.
    public Object timeOut() throws Exception {
        if (returned != Object.class && returned.isAssignableFrom(CompletableFuture.class)) {
            return CompletableFuture.failedFuture(timeout.call());
        }
        throw timeout.call();
    }
}
