package dev.onceguard.spring.internal.json;

/** A value cannot be compared or stored. The message names types and fields, and never quotes the value. */
final class UnfitValueException extends RuntimeException {

    private static final long serialVersionUID = 1;

    UnfitValueException(String reason) {
        super(reason);
    }

    /** Another exception's message may quote the value. */
    static String reasonOf(Throwable thrown) {
        return thrown instanceof UnfitValueException
                ? String.valueOf(thrown.getMessage())
                : "reading it threw " + thrown.getClass().getName();
    }
}
