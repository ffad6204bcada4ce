package dev.onceguard.internal.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.List;

/** The building blocks of the stored format. A framed field is its 4-byte big-endian length, then its bytes. */
public final class Bytes {

    private Bytes() {}

    public static byte[] frame(List<byte[]> fields) {
        int size = 0;
        for (byte[] field : fields) {
            size = Math.addExact(size, Integer.BYTES + field.length);
        }
        ByteBuffer framed = ByteBuffer.allocate(size);
        for (byte[] field : fields) {
            framed.putInt(field.length).put(field);
        }
        return framed.array();
    }

    /** Reads framed fields to the buffer's end. A corrupt length is refused before anything is allocated for it. */
    public static List<byte[]> unframe(ByteBuffer framed) {
        List<byte[]> fields = new ArrayList<>();
        while (framed.hasRemaining()) {
            int length = framed.remaining() < Integer.BYTES ? -1 : framed.getInt();
            if (length < 0 || length > framed.remaining()) {
                throw new IllegalArgumentException("Stored field " + (fields.size() + 1) + " is cut short");
            }
            byte[] field = new byte[length];
            framed.get(field);
            fields.add(field);
        }
        return fields;
    }

    public static void digestFramed(MessageDigest digest, byte[] field) {
        int length = field.length;
        digest.update(
                new byte[] {(byte) (length >>> 24), (byte) (length >>> 16), (byte) (length >>> 8), (byte) length});
        digest.update(field);
    }

    public static MessageDigest sha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("Every Java platform has SHA-256", e);
        }
    }

    /** Refuses a lone surrogate, which {@link String#getBytes} turns into "?", making different texts equal. */
    public static byte[] utf8(String text) {
        if (hasLoneSurrogate(text)) {
            throw new IllegalArgumentException("The text has a lone surrogate, which UTF-8 cannot hold");
        }
        return text.getBytes(UTF_8);
    }

    public static String text(byte[] utf8) {
        return new String(utf8, UTF_8);
    }

    public static boolean hasLoneSurrogate(String text) {
        for (int i = 0; i < text.length(); i++) {
            if (Character.isSurrogate(text.charAt(i))) {
                if (Character.isBmpCodePoint(text.codePointAt(i))) {
                    return true;
                }
                i++;
            }
        }
        return false;
    }
}
