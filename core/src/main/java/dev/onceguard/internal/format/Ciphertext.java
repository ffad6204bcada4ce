package dev.onceguard.internal.format;

import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.List;
import javax.crypto.AEADBadTagException;
import javax.crypto.Cipher;
import javax.crypto.Mac;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * An encrypted value: 8 bytes that mark it, a random salt of 24, and the output of AES-256-GCM.
 *
 * <p>Each value has a key of its own, the HMAC-SHA-256 of its mark and salt. Under one key, random nonces are safe for only some
 * four billion values, which a busy service stores in a week.
 */
public final class Ciphertext {

    /** No text and no compressed stream begins so. Its last byte is the version. */
    private static final byte[] MARK = {(byte) 0xFF, 'O', 'G', 'A', 'E', 'S', 0, 1};

    private static final int HEAD = MARK.length + 24;
    private static final int TAG_BYTES = 16;
    private static final int NONCE_BYTES = 12;
    private static final SecureRandom RANDOM = new SecureRandom();

    public static final int OVERHEAD = HEAD + TAG_BYTES;

    private Ciphertext() {}

    public static boolean isOne(byte[] bytes) {
        return Arrays.equals(bytes, 0, Math.min(bytes.length, MARK.length), MARK, 0, MARK.length);
    }

    public static byte[] seal(byte[] key, byte[] plain) throws GeneralSecurityException {
        byte[] salt = new byte[HEAD - MARK.length];
        RANDOM.nextBytes(salt);
        byte[] sealed =
                ByteBuffer.allocate(OVERHEAD + plain.length).put(MARK).put(salt).array();
        cipher(Cipher.ENCRYPT_MODE, key, sealed).doFinal(plain, 0, plain.length, sealed, HEAD);
        return sealed;
    }

    /** Tries the keys in order, so that no value has to name its own. */
    public static byte[] open(List<byte[]> keys, byte[] sealed) throws GeneralSecurityException {
        for (int i = 0; i < keys.size() && sealed.length >= OVERHEAD; i++) {
            try {
                return cipher(Cipher.DECRYPT_MODE, keys.get(i), sealed).doFinal(sealed, HEAD, sealed.length - HEAD);
            } catch (AEADBadTagException anotherKeys) {
                // An older key may open it.
            }
        }
        throw new AEADBadTagException("None of the keys opens it, or it was changed");
    }

    private static Cipher cipher(int mode, byte[] key, byte[] sealed) throws GeneralSecurityException {
        Mac derivation = Mac.getInstance("HmacSHA256");
        derivation.init(new SecretKeySpec(key, derivation.getAlgorithm()));
        derivation.update(sealed, 0, HEAD);
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        cipher.init(
                mode,
                new SecretKeySpec(derivation.doFinal(), "AES"),
                new GCMParameterSpec(8 * TAG_BYTES, new byte[NONCE_BYTES]));
        return cipher;
    }
}
