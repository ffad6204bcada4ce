package dev.onceguard.spring.internal.outbox;

import dev.onceguard.Encryption;
import dev.onceguard.ResultCodec;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The form of this application's entries in a table that other services may share. */
public record Entries(@Nullable String namespace, @Nullable Encryption encryption) {

    /** The outbox takes fewer characters than a namespace or an operation's name may have. */
    private static final Pattern ESCAPED = Pattern.compile("[^-\\w.:]");

    String effect(String name) {
        return prefix() + escaped(name);
    }

    /** With a mark that no effect's name has. */
    String resumable(String name) {
        return prefix() + escaped(name) + "()";
    }

    ResultCodec<byte[]> codec() {
        return encryption == null ? ResultCodec.bytes() : encryption.codec(ResultCodec.bytes());
    }

    private String prefix() {
        return namespace == null ? "" : escaped(namespace) + "/";
    }

    private static String escaped(String text) {
        return ESCAPED.matcher(text)
                .replaceAll(found -> "[" + Integer.toHexString(found.group().codePointAt(0)) + "]");
    }
}
