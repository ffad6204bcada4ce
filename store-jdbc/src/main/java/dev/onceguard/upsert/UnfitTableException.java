package dev.onceguard.upsert;

/** The table cannot be loaded exactly. The message names the remedy. */
final class UnfitTableException extends IllegalStateException {
    private static final long serialVersionUID = 1L;

    UnfitTableException(String message) {
        super(message);
    }
}
