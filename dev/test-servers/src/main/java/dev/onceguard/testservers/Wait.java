package dev.onceguard.testservers;

import java.time.Duration;
import java.util.function.BooleanSupplier;

/** A bounded wait for something that happens in another process. */
final class Wait {
    private Wait() {}

    /** Returns false if the limit passed first. */
    static boolean until(BooleanSupplier condition, Duration limit) {
        long start = System.nanoTime();
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - start > limit.toNanos()) {
                return false;
            }
            try {
                Thread.sleep(5);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new IllegalStateException("Interrupted while waiting", e);
            }
        }
        return true;
    }
}
