package dev.onceguard.spring.internal.json;

/** A value cannot be compared or stored. The message names types and fields, and never quotes the value. */
public final class UnfitValueException extends RuntimeException {

    private static final long serialVersionUID = 1;

    public UnfitValueException(String reason) {
        super(reason);
    }

    /** Another exception's message may quote the value. */
    public static String reasonOf(Throwable thrown) {
        return thrown instanceof UnfitValueException
                ? String.valueOf(thrown.getMessage())
                : "reading it threw " + thrown.getClass().getName();
    }
}
