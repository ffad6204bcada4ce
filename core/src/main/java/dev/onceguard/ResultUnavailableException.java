package dev.onceguard;

import org.jspecify.annotations.Nullable;

/** The operation ran before and does not run again, but its result was not kept or cannot be decoded. HTTP 410. */
public final class ResultUnavailableException extends IdempotencyException {

    private static final long serialVersionUID = 1L;

    /** Creates the exception, with its cause if there was one. Neither may quote the result. */
    public ResultUnavailableException(String message, @Nullable Throwable cause) {
        super(410, message, cause);
    }
}
