package dev.onceguard;

/** The key was first used with another payload, so this call did not run. HTTP 422. */
public final class PayloadMismatchException extends IdempotencyException {

    private static final long serialVersionUID = 1L;

    /** Creates the exception. */
    public PayloadMismatchException() {
        super(
                422,
                "This idempotency key was first used with another payload, so the operation did not run. Send the first payload again, or use a new key.",
                null);
    }
}
