package dev.onceguard.store;

import java.util.Arrays;
import java.util.HexFormat;

/** A record's identity: the SHA-256 of its scope and key. Ids order as unsigned bytes, as binary columns do. */
public final class RecordId implements Comparable<RecordId> {

    private static final int LENGTH = 32;

    private final byte[] digest;

    private RecordId(byte[] digest) {
        this.digest = digest;
    }

    /**
     * Returns the id with these bytes.
     *
     * @throws IllegalArgumentException unless there are 32
     */
    public static RecordId of(byte[] digest) {
        if (digest.length != LENGTH) {
            throw new IllegalArgumentException("A record id has " + LENGTH + " bytes, not " + digest.length);
        }
        return new RecordId(digest.clone());
    }

    /** Returns a copy of the 32 bytes. */
    public byte[] bytes() {
        return digest.clone();
    }

    @Override
    public int compareTo(RecordId other) {
        return Arrays.compareUnsigned(digest, other.digest);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof RecordId id && Arrays.equals(digest, id.digest);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(digest);
    }

    /** Returns the 64 lower-case hex digits, for stores whose keys are text. */
    @Override
    public String toString() {
        return HexFormat.of().formatHex(digest);
    }
}
