package dev.onceguard.store;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;

/** A record's identity: the SHA-256 of its scope and key. Ids order as unsigned bytes, as binary columns do. */
public final class RecordId implements Comparable<RecordId> {

    private static final int LENGTH = 32;

    // Not an array, which would cost an in-memory store another object and another cache miss for each record.
    private final long first;
    private final long second;
    private final long third;
    private final long fourth;

    private RecordId(ByteBuffer digest) {
        first = digest.getLong();
        second = digest.getLong();
        third = digest.getLong();
        fourth = digest.getLong();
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
        return new RecordId(ByteBuffer.wrap(digest));
    }

    /**
     * Reads what {@link #toString} gives, in either case and with any space around it.
     *
     * @throws IllegalArgumentException unless it is 64 hex digits
     */
    public static RecordId parse(String hex) {
        String digits = hex.strip();
        if (digits.length() != 2 * LENGTH || !digits.chars().allMatch(HexFormat::isHexDigit)) {
            throw new IllegalArgumentException(
                    "A record id is " + 2 * LENGTH + " hex digits, as events and log lines give it");
        }
        return of(HexFormat.of().parseHex(digits));
    }

    /** Returns a copy of the 32 bytes. */
    public byte[] bytes() {
        return ByteBuffer.allocate(LENGTH)
                .putLong(first)
                .putLong(second)
                .putLong(third)
                .putLong(fourth)
                .array();
    }

    @Override
    public int compareTo(RecordId other) {
        return first != other.first
                ? Long.compareUnsigned(first, other.first)
                : Arrays.compareUnsigned(bytes(), other.bytes());
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof RecordId id
                && first == id.first
                && second == id.second
                && third == id.third
                && fourth == id.fourth;
    }

    @Override
    public int hashCode() {
        return Long.hashCode(first ^ second ^ third ^ fourth);
    }

    /** Returns the 64 lower-case hex digits, for stores whose keys are text. */
    @Override
    public String toString() {
        return HexFormat.of().formatHex(bytes());
    }
}
