package dev.onceguard;

/** The operation ran, but its key passed to another owner or its record vanished, and its result was not stored. HTTP 409. */
public final class ReservationLostException extends IdempotencyException {

    private static final long serialVersionUID = 1L;

    /** Creates the exception. */
    public ReservationLostException() {
        super(
                409,
                "The operation ran, but lost its idempotency key meanwhile, and this result was not stored. Another attempt may have run as well. Retry with the same key for the answer that counts.",
                null);
    }
}
