package dev.onceguard.spring.internal.names;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.List;

/** Short names for lists of texts. They are stored, and so never change. */
final class Digests {

    private Digests() {}

    static String hex(List<String> texts, int bytes) {
        String framed = texts.stream().map(text -> text.length() + ":" + text).collect(joining());
        try {
            return HexFormat.of()
                    .formatHex(MessageDigest.getInstance("SHA-256").digest(framed.getBytes(UTF_8)), 0, bytes);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }
}
