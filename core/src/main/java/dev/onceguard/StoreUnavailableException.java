package dev.onceguard;

import org.jspecify.annotations.Nullable;

/** The store failed. The message says whether the operation ran. HTTP 503. */
public final class StoreUnavailableException extends IdempotencyException {

    private static final long serialVersionUID = 1L;

    /** Creates the exception, with the store's own failure as its cause if there was one. */
    public StoreUnavailableException(String message, @Nullable Throwable cause) {
        super(503, message, cause);
    }
}
