package dev.onceguard;

/** A key or a part of a scope is missing, blank, malformed or too long. Nothing ran or was stored. HTTP 400. */
public final class InvalidKeyException extends IdempotencyException {

    private static final long serialVersionUID = 1L;

    /** Creates the exception. The message names the cause and must not quote the key. */
    public InvalidKeyException(String message) {
        super(400, message, null);
    }
}
