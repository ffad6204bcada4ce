package dev.onceguard.redis.internal.format;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.onceguard.store.RecordId;
import java.util.HexFormat;

/** Names a record's key: the prefix, then the id in hex. */
public record Keys(String prefix) {

    private static final int ID_DIGITS = 64;

    public Keys {
        if (requireNonNull(prefix, "keyPrefix").contains("{")) {
            throw new IllegalArgumentException("keyPrefix must not contain '{', since a hash tag would put every record"
                    + " in one slot of a cluster, but is \"" + prefix + "\"");
        }
        if (!UTF_8.newEncoder().canEncode(prefix)) {
            throw new IllegalArgumentException("keyPrefix must not contain a lone surrogate, which has no UTF-8 form");
        }
    }

    public byte[] of(RecordId id) {
        return (prefix + id).getBytes(UTF_8);
    }

    public RecordId idOf(byte[] key) {
        return RecordId.of(HexFormat.of().parseHex(new String(key, key.length - ID_DIGITS, ID_DIGITS, UTF_8)));
    }

    /** Matches these keys alone, and none of a store whose prefix begins with this one. */
    public String pattern() {
        return prefix.replaceAll("[\\\\*?\\[\\]]", "\\\\$0") + "[0-9a-f]".repeat(ID_DIGITS);
    }
}
