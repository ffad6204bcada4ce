package dev.onceguard;

import org.jspecify.annotations.Nullable;

/**
 * The operation ran before and does not run again, but its result or a step's was not kept or cannot be decoded. HTTP
 * 410.
 */
public final class ResultUnavailableException extends IdempotencyException {

    private static final long serialVersionUID = 1L;

    private final boolean unfinished;

    /** Creates the exception, with its cause if there was one. Neither may quote the result. */
    public ResultUnavailableException(String message, @Nullable Throwable cause) {
        this(message, cause, false);
    }

    private ResultUnavailableException(String message, @Nullable Throwable cause, boolean unfinished) {
        super(410, message, cause);
        this.unfinished = unfinished;
    }

    static ResultUnavailableException unfinished(String reason, @Nullable Throwable cause) {
        return new ResultUnavailableException(
                "An earlier attempt stopped after a step, and the operation cannot go on: " + reason
                        + ". Check what it did. Then finish it by hand, or forget its key to run it from the start.",
                cause,
                true);
    }

    /** Returns the exception for an operation that has not {@link #completed}, and cannot go on. */
    public static ResultUnavailableException partlyDone(String message) {
        return new ResultUnavailableException(message, null, true);
    }

    /** True if only the answer is missing. False if the operation stopped after a step or a commit, and so is partly done. */
    public boolean completed() {
        return !unfinished;
    }
}
