package dev.onceguard.internal;

import dev.onceguard.store.Claim;
import org.jspecify.annotations.Nullable;

/** The claim of the innermost operation on each thread, so that what it adds to an outbox is erased with its scope. */
public final class RunningOperation {

    private static final ThreadLocal<@Nullable Claim> CURRENT = new ThreadLocal<>();

    private RunningOperation() {}

    public static @Nullable Claim claim() {
        return CURRENT.get();
    }

    /** Returns the task that restores the one before. */
    public static Runnable enter(Claim claim) {
        Claim outer = CURRENT.get();
        CURRENT.set(claim);
        return () -> CURRENT.set(outer);
    }
}
