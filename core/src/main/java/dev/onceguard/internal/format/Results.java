package dev.onceguard.internal.format;

import dev.onceguard.store.Rule;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A result as it is stored: one tag byte, then whatever the tag calls for. */
public final class Results {

    private static final byte NULL = 0;
    private static final byte VALUE = 1;

    /** A release that knows no encryption answers 410, where it would hand out the ciphertext. */
    private static final byte ENCRYPTED = 5;

    private Results() {}

    public static byte[] encrypted(byte[] ciphertext) {
        return tagged(ENCRYPTED, ciphertext);
    }

    public static boolean isEncrypted(byte[] available) {
        return available[0] == ENCRYPTED;
    }

    /** {@code encoded} is null for the value null. */
    public static byte[] of(byte @Nullable [] encoded) {
        return encoded == null ? new byte[] {NULL} : tagged(VALUE, encoded);
    }

    /** The result that says that the operation ran and its answer is gone. */
    public static byte[] unavailable() {
        return Rule.erased();
    }

    /** An unknown tag reads as unavailable, so that a later release can add tags. */
    public static boolean isAvailable(byte @Nullable [] stored) {
        return stored != null
                && stored.length > 0
                && (stored[0] == VALUE || stored[0] == ENCRYPTED || (stored[0] == NULL && stored.length == 1));
    }

    /** What an available result was made {@link #of}. */
    public static byte @Nullable [] encoded(byte[] stored) {
        return stored[0] == NULL ? null : Arrays.copyOfRange(stored, 1, stored.length);
    }

    static byte[] tagged(byte tag, byte[] content) {
        byte[] stored = new byte[1 + content.length];
        stored[0] = tag;
        System.arraycopy(content, 0, stored, 1, content.length);
        return stored;
    }
}
