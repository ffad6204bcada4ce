package dev.onceguard.internal.attempt;

import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;

/** How the protocol calls a store. */
public final class StoreCalls {

    public static final String DID_NOT_RUN = "The operation did not run, and a retry with the same key is safe";

    private StoreCalls() {}

    public static <T> T call(String consequence, Supplier<T> call) {
        try {
            return call.get();
        } catch (Exception e) {
            throw Refusal.storeFailed(consequence, e);
        }
    }

    /** Pools and drivers refuse an interrupted thread, but how an operation ended has to reach the store. */
    static <T> T despiteInterrupt(Supplier<T> call) {
        boolean interrupted = Thread.interrupted();
        try {
            return call.get();
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** A batch of one goes as the single call that it is, which a store may send more cheaply. */
    static <Q, A> List<A> batch(List<Q> requests, Function<Q, A> one, Function<List<Q>, List<A>> many) {
        return requests.size() == 1 ? List.of(one.apply(requests.get(0))) : many.apply(requests);
    }
}
