package dev.onceguard.spring.internal.names;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.onceguard.internal.format.Bytes;
import java.util.HexFormat;
import java.util.List;

/** Short names for lists of texts. They are stored, and so never change. */
final class Digests {

    private Digests() {}

    static String hex(List<String> texts, int bytes) {
        String framed = texts.stream().map(text -> text.length() + ":" + text).collect(joining());
        return HexFormat.of().formatHex(Bytes.sha256().digest(framed.getBytes(UTF_8)), 0, bytes);
    }
}
