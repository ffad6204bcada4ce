package dev.onceguard;

/** Hears how each guarded call ended, for metrics and logs. */
@FunctionalInterface
public interface IdempotencyListener {

    /**
     * Called once per call, and once more when an {@linkplain IdempotencyEvent.Kind#UNRECORDED unrecorded} result is
     * settled. It runs on the caller's thread or the guard's own, so it must be quick and thread-safe. Whatever it
     * throws is logged and changes nothing.
     */
    void onEvent(IdempotencyEvent event);
}
