package dev.onceguard;

import java.time.Duration;

/** The first run is still going, so this call did not run. HTTP 409. */
public final class OperationInProgressException extends IdempotencyException {

    private static final long serialVersionUID = 1L;

    private final Duration retryAfter;
    private final Duration age;

    /** Creates the exception with the time that the caller should wait. */
    public OperationInProgressException(Duration retryAfter) {
        this(retryAfter, Duration.ZERO);
    }

    /** Creates the exception with the time left on the owner's lease, and the {@link #age} of its attempt. */
    public OperationInProgressException(Duration retryAfter, Duration age) {
        super(
                409,
                "An operation with this idempotency key is still running, so this call did nothing. Retry in "
                        + retryAfter.plusNanos(999_999).toMillis() + " ms.",
                null);
        this.retryAfter = retryAfter;
        this.age = age;
    }

    /** The time left on the owner's lease. The answer may be ready sooner, and the owner may renew. */
    public Duration retryAfter() {
        return retryAfter;
    }

    /** How long the owner's attempt has run, or zero if that is not known, as for any attempt but the first. */
    public Duration age() {
        return age;
    }
}
