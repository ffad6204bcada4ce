package dev.onceguard.internal.attempt;

import static java.lang.System.Logger.Level.WARNING;

import dev.onceguard.internal.Log;
import dev.onceguard.store.IdempotencyStore.RetryTransactionException;
import dev.onceguard.store.RecordId;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Why the protocol cannot go on. The guard turns it into one of its exceptions, so no user sees it. */
@SuppressWarnings("serial")
public final class Obstacle extends RuntimeException {

    public enum Reason {
        /** The detail says what follows for the caller, and the cause is the store's. */
        STORE_FAILED,
        /** The detail says why the caller is to come back. */
        NOT_NOW,
        /** Another owner has the key. */
        LOST,
        /** An earlier attempt stopped after steps that were erased or cannot be read. */
        STEPS_GONE,
        /** An earlier attempt committed a transaction, as the detail tells. */
        COMMITTED_BEFORE
    }

    public final Reason reason;
    public final String detail;

    Obstacle(Reason reason, String detail, @Nullable Throwable cause) {
        super(reason + " " + detail, cause, true, false);
        this.reason = reason;
        this.detail = detail;
    }

    /** The driver's exception, if that has to reach the code that retries the caller's transaction. */
    public Optional<RuntimeException> retrySignal() {
        return getCause() instanceof RetryTransactionException retry
                        && retry.getCause() instanceof RuntimeException signal
                ? Optional.of(signal)
                : Optional.empty();
    }

    public static Obstacle lost() {
        return new Obstacle(Reason.LOST, "", null);
    }

    public static Obstacle storeFailed(String consequence, Throwable cause) {
        return new Obstacle(Reason.STORE_FAILED, consequence, cause);
    }

    /** Logs too, since an entry point may answer 410 and drop the exception. */
    public static Obstacle committedBefore(RecordId id, String transaction) {
        String detail = "An earlier attempt committed the transaction of " + transaction + ", and ended without an"
                + " answer. Check what it did. Then finish it by hand, or forget its key to run it from the start. To"
                + " let retries go on by themselves, put @RecoveryPoint on that method, or @SafeToRepeat if it may"
                + " commit again.";
        Log.write(WARNING, "Record " + id + " does not run again. " + detail);
        return new Obstacle(Reason.COMMITTED_BEFORE, detail, null);
    }
}
