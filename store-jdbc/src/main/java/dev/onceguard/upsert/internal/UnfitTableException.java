package dev.onceguard.upsert.internal;

/** The table cannot be loaded exactly. The message names the remedy. */
public final class UnfitTableException extends IllegalStateException {
    private static final long serialVersionUID = 1L;

    public UnfitTableException(String message) {
        super(message);
    }
}
