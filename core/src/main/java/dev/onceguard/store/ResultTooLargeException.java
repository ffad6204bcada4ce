package dev.onceguard.store;

/**
 * Thrown by a store that can never hold a result of this size, and has changed nothing. The guard then records that the
 * operation ran without its result, where any other exception would make it send the same bytes again.
 */
public final class ResultTooLargeException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    /** Says that {@code size} bytes were offered to a store that holds at most {@code limit}. */
    public ResultTooLargeException(long size, long limit) {
        super("The result has " + size + " bytes, and the store holds at most " + limit);
    }

    /** Says that {@code size} bytes were refused by a store that does not know its limit. */
    public ResultTooLargeException(long size) {
        super("The result has " + size + " bytes, which is more than the store takes");
    }
}
