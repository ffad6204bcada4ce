package dev.onceguard;

import static java.util.Objects.requireNonNull;

import dev.onceguard.internal.format.Bytes;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The SHA-256 of what a caller asks for. It tells a retry from another request under the same key, without the payload
 * being stored. Immutable.
 */
public final class PayloadFingerprint {

    private static final PayloadFingerprint NONE = new PayloadFingerprint(new byte[32]);

    private final byte[] digest;
    private final @Nullable Supplier<PayloadFingerprint> former;

    PayloadFingerprint(byte[] digest) {
        this(digest, null);
    }

    private PayloadFingerprint(byte[] digest, @Nullable Supplier<PayloadFingerprint> former) {
        this.digest = digest;
        this.former = former;
    }

    /** Returns the fingerprint of exactly these bytes. */
    public static PayloadFingerprint of(byte[] payload) {
        return new PayloadFingerprint(Bytes.sha256().digest(requireNonNull(payload, "payload")));
    }

    /**
     * Returns the fingerprint of the bytes that are left in a stream, without holding them all. It does not close the stream.
     *
     * @throws IOException if the stream does
     */
    public static PayloadFingerprint ofStream(InputStream payload) throws IOException {
        MessageDigest digest = Bytes.sha256();
        payload.transferTo(new DigestOutputStream(OutputStream.nullOutputStream(), digest));
        return new PayloadFingerprint(digest.digest());
    }

    /**
     * Returns the fingerprint of these fields. Their order and their borders count: {@code "ab", "c"} is not {@code
     * "a", "bc"}.
     *
     * @throws IllegalArgumentException if a field has a lone surrogate
     */
    public static PayloadFingerprint of(String first, String... more) {
        return new PayloadFingerprint(digestOf(first, more).digest());
    }

    /**
     * Returns the fingerprint of an HTTP request, taken exactly as it is given.
     *
     * @param uri the path with its query
     */
    public static PayloadFingerprint ofRequest(String method, String uri, byte[] body) {
        MessageDigest digest = digestOf(requireNonNull(method, "method"), requireNonNull(uri, "uri"));
        Bytes.digestFramed(digest, requireNonNull(body, "body"));
        return new PayloadFingerprint(digest.digest());
    }

    /** Returns the fingerprint that lets the key alone decide, as for a webhook whose body changes between retries. */
    public static PayloadFingerprint none() {
        return NONE;
    }

    /** Returns the fingerprint of this payload followed by another: SHA-256 over the two digests, each framed. */
    public PayloadFingerprint and(PayloadFingerprint next) {
        MessageDigest both = Bytes.sha256();
        Bytes.digestFramed(both, digest);
        Bytes.digestFramed(both, next.digest);
        return new PayloadFingerprint(
                both.digest(), former == null && next.former == null ? null : () -> former().and(next.former()));
    }

    /**
     * Returns this fingerprint, which also matches a record from before you changed how fingerprints are taken. The guard asks for
     * the former one only after a mismatch. That may have a former one too. It must never equal today's fingerprint of another payload.
     */
    public PayloadFingerprint orFormerly(Supplier<PayloadFingerprint> former) {
        return new PayloadFingerprint(digest, requireNonNull(former, "former"));
    }

    /** This one itself, if it has not changed. */
    PayloadFingerprint former() {
        return former == null ? this : former.get();
    }

    private static MessageDigest digestOf(String first, String... more) {
        MessageDigest digest = Bytes.sha256();
        for (int i = 0; i <= more.length; i++) {
            String field = requireNonNull(i == 0 ? first : more[i - 1], "A field of a fingerprint is null");
            Bytes.digestFramed(digest, Bytes.utf8(field));
        }
        return digest;
    }

    /** Returns the digest as 64 lower-case hex digits, which are the same in every release. */
    public String toHex() {
        return HexFormat.of().formatHex(digest);
    }

    byte[] digest() {
        return digest;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof PayloadFingerprint fingerprint && Arrays.equals(digest, fingerprint.digest);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(digest);
    }

    @Override
    public String toString() {
        return "PayloadFingerprint[" + HexFormat.of().formatHex(digest, 0, 4) + "]";
    }
}
