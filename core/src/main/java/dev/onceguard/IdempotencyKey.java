package dev.onceguard;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceguard.internal.format.KeyHeader;
import dev.onceguard.internal.format.Names;
import org.jspecify.annotations.Nullable;

/** The name that a caller gives to one intent, and repeats with each retry. Keys are compared exactly. Immutable. */
public final class IdempotencyKey {

    /** The HTTP request header that carries a key. */
    public static final String HEADER = "Idempotency-Key";

    private final String value;
    private final byte[] utf8;

    private IdempotencyKey(@Nullable String value) {
        this.value = Names.check("The idempotency key", value, InvalidKeyException::new);
        this.utf8 = this.value.getBytes(UTF_8);
    }

    /**
     * Returns the key with exactly this text: 1 to 255 code points of any kind, not all of them white space.
     *
     * @throws InvalidKeyException if the text is null, blank or too long, or has a lone surrogate
     */
    public static IdempotencyKey of(String value) {
        return new IdempotencyKey(value);
    }

    /**
     * Reads the value of an {@value #HEADER} header: an RFC 9651 string, whose parameters are ignored, or bare text as
     * Stripe's clients send it. So {@code "a"} and {@code a} are one key.
     *
     * @throws InvalidKeyException if the header is missing or malformed, or its key is {@linkplain #of not valid}
     */
    public static IdempotencyKey fromHeader(@Nullable String header) {
        if (header == null) {
            throw new InvalidKeyException("The " + HEADER + " header is missing");
        }
        try {
            return new IdempotencyKey(KeyHeader.parse(header));
        } catch (IllegalArgumentException e) {
            throw new InvalidKeyException("The " + HEADER + " header " + e.getMessage());
        }
    }

    /** The key's text. */
    public String value() {
        return value;
    }

    byte[] utf8() {
        return utf8;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof IdempotencyKey key && value.equals(key.value);
    }

    @Override
    public int hashCode() {
        return value.hashCode();
    }

    /** Leaves out the text, since whoever knows a key and its payload can fetch the answer. */
    @Override
    public String toString() {
        return "IdempotencyKey[" + utf8.length + " bytes]";
    }
}
