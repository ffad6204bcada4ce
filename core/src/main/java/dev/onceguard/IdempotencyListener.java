package dev.onceguard;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Hears how each guarded call ended, for metrics and logs. */
@FunctionalInterface
public interface IdempotencyListener {

    /**
     * Called once per call, and once more when an {@linkplain IdempotencyEvent.Kind#UNRECORDED unrecorded} result is
     * settled. It runs on the caller's thread or the guard's own, so it must be quick and thread-safe. Whatever it
     * throws is logged and changes nothing.
     */
    void onEvent(IdempotencyEvent event);

    /**
     * Called on the caller's thread before a key is claimed, for a listener that traces calls. What this or its span throws is logged.
     *
     * @param id the record's, as in {@link IdempotencyEvent#id}
     * @return null, which is the default, to hear only the event
     */
    default @Nullable Span onCall(IdempotencyScope scope, String id) {
        return null;
    }

    /**
     * Called on an event loop, whose call goes on to {@link #onCall} on a thread of the guard. That thread enters the calling
     * thread's context by getting from what this returns, and leaves it by running what it got. The default carries nothing.
     */
    default Supplier<Runnable> captureContext() {
        return () -> () -> {};
    }

    /** One key's part in one call. */
    interface Span {
        /** Called on the thread that runs the operation. The task is run on that thread too, when the operation has left it. */
        Runnable enter();

        /** Called once, on any thread, with the call's first event, or one of the kind {@code FAILED} if it threw and has none. */
        void end(IdempotencyEvent event);
    }
}
