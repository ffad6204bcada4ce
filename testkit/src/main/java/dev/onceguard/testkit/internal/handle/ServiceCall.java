package dev.onceguard.testkit.internal.handle;

import dev.onceguard.testkit.internal.node.Deed;
import dev.onceguard.testkit.internal.node.Gate;
import dev.onceguard.testkit.internal.node.Passage;
import dev.onceguard.testkit.internal.node.Point;
import java.io.UncheckedIOException;
import java.net.SocketTimeoutException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * One call to an outside service.
 *
 * @param declared the checked exceptions that its caller is prepared for
 */
record ServiceCall(Point point, Object arguments, Class<?> returned, List<Class<?>> declared, Gate.Work work)
        implements Passage {

    private static final String LOST = "The reply was lost";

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
    public Object loseReply() throws Exception {
        SocketTimeoutException timeout = new SocketTimeoutException(LOST);
        if (returned != Object.class && returned.isAssignableFrom(CompletableFuture.class)) {
            return CompletableFuture.failedFuture(timeout);
        }
        for (Exception checked : List.of(timeout, new TimeoutException(LOST))) {
            if (declared.stream().anyMatch(type -> type.isInstance(checked))) {
                throw checked;
            }
        }
        throw new UncheckedIOException(timeout);
    }
}
