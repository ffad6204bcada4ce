package dev.onceguard;

import org.jspecify.annotations.Nullable;

/** The base of every exception that the guard throws for itself. An operation's own exception is never wrapped. */
public abstract class IdempotencyException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    private final int httpStatus;

    IdempotencyException(int httpStatus, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.httpStatus = httpStatus;
    }

    /** The status that an HTTP API should answer with. */
    public final int httpStatus() {
        return httpStatus;
    }
}
