package dev.onceguard.internal.concurrent;

import java.lang.reflect.Method;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Keeps calls to a store off the threads that must not block: Netty's event loops, and those that Reactor marks. */
public final class EventLoops {

    private static final String REACTORS_MARK = "reactor.core.scheduler.NonBlocking";

    /** Without its first packages, since gRPC and others carry a renamed copy of Netty. */
    private static final String NETTYS_THREAD = "util.concurrent.FastThreadLocalThread";

    private static final ClassValue<BooleanSupplier> IS_LOOP = new ClassValue<>() {
        @Override
        protected BooleanSupplier computeValue(Class<?> thread) {
            return testFor(thread);
        }
    };

    /** Apart from the threads that claim, so that work which has begun never waits behind new work. */
    private static final CallThreads THREADS =
            new CallThreads(new DaemonThreads("onceguard-ending"), DaemonThreads.IDLE_MILLIS);

    private EventLoops() {}

    public static boolean isCurrent() {
        Class<?> type = Thread.currentThread().getClass();
        return type != Thread.class && IS_LOOP.get(type).getAsBoolean();
    }

    /**
     * Makes a blocking call for work that has begun: in place, unless this thread is an event loop. It is never refused, and
     * cancelling the future does not stop it.
     */
    @SuppressWarnings("NullAway") // It does not see the nullness of type arguments.
    public static <T extends @Nullable Object> CompletableFuture<T> offLoop(Supplier<T> blocking) {
        CompletableFuture<T> result = new CompletableFuture<>();
        runOffLoop(() -> {
            try {
                result.complete(blocking.get());
            } catch (Throwable e) {
                result.completeExceptionally(e);
            }
        });
        return result;
    }

    /** Like {@link #offLoop}, for a task that handles its own failures. */
    public static void runOffLoop(Runnable blocking) {
        if (isCurrent()) {
            THREADS.execute(blocking);
        } else {
            blocking.run();
        }
    }

    private static BooleanSupplier testFor(Class<?> thread) {
        for (Class<?> type = thread; type != null; type = type.getSuperclass()) {
            if (Stream.of(type.getInterfaces()).anyMatch(each -> each.getName().equals(REACTORS_MARK))) {
                return () -> true;
            } else if (type.getName().endsWith(NETTYS_THREAD)) {
                return nettysTest(type);
            }
        }
        return () -> false;
    }

    /** Netty's threads also serve pools for blocking work, as in Vert.x, so it takes their executor to tell. */
    private static BooleanSupplier nettysTest(Class<?> thread) {
        String netty = thread.getName().replace(NETTYS_THREAD, "");
        try {
            Class<?> loop = Class.forName(netty + "channel.EventLoop", false, thread.getClassLoader());
            Method current = Class.forName(netty + "util.internal.ThreadExecutorMap", false, thread.getClassLoader())
                    .getMethod("currentExecutor");
            return () -> {
                try {
                    return loop.isInstance(current.invoke(null));
                } catch (ReflectiveOperationException hiddenByItsModule) {
                    return true;
                }
            };
        } catch (ReflectiveOperationException hasNoLoops) {
            return () -> false;
        }
    }
}
