package dev.onceguard.cache;

import dev.onceguard.store.RecordId;
import dev.onceguard.store.RecordState;
import dev.onceguard.store.StoredRecord;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.List;
import java.util.zip.CRC32C;

/**
 * A record as a cache's value, big-endian: the version, state, token and attempt; the start, lease end and expiry as
 * seconds and nanoseconds; the framed fingerprint, scope and key; the framed result if there is one; and a CRC-32C of the
 * id and all of these. Without the checksum, one wrong bit could turn a completed record into a free one.
 */
final class RecordFormat {

    private static final byte VERSION = 1;
    private static final List<RecordState> STATES =
            List.of(RecordState.IN_PROGRESS, RecordState.COMPLETED, RecordState.FAILED);
    private static final int FIXED_BYTES = 2 + Long.BYTES + Integer.BYTES + 3 * (Long.BYTES + Integer.BYTES);

    private RecordFormat() {}

    static final class Unreadable extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Unreadable(RecordId id, String reason) {
            super("The cache's record " + id + " " + reason
                    + ". Its key is refused until the entry expires, or is removed from the cache by hand.");
        }
    }

    static byte[] encode(StoredRecord record) {
        byte[] result = record.result();
        List<byte[]> fields = result == null
                ? List.of(record.fingerprint(), record.scope(), record.key())
                : List.of(record.fingerprint(), record.scope(), record.key(), result);
        int framed =
                fields.stream().mapToInt(field -> Integer.BYTES + field.length).sum();
        ByteBuffer out = ByteBuffer.allocate(FIXED_BYTES + framed + Integer.BYTES)
                .put(VERSION)
                .put((byte) STATES.indexOf(record.state()))
                .putLong(record.token())
                .putInt(record.attempt());
        for (Instant time : List.of(record.startedAt(), record.leaseEndsAt(), record.expiresAt())) {
            out.putLong(time.getEpochSecond()).putInt(time.getNano());
        }
        fields.forEach(field -> out.putInt(field.length).put(field));
        return out.putInt(checksum(record.id(), out.array())).array();
    }

    /** Throws rather than read a damaged record as absent, which would run its operation again. */
    static StoredRecord decode(RecordId id, byte[] bytes) {
        if (bytes.length > 0 && bytes[0] != VERSION) {
            throw new Unreadable(id, "has format " + (bytes[0] & 0xFF) + ", and this release knows only " + VERSION);
        }
        int end = bytes.length - Integer.BYTES;
        if (end < FIXED_BYTES || ByteBuffer.wrap(bytes).getInt(end) != checksum(id, bytes)) {
            throw new Unreadable(id, "is damaged");
        }
        ByteBuffer in = ByteBuffer.wrap(bytes, 1, end - 1);
        try {
            return StoredRecord.builder()
                    .id(id)
                    .state(STATES.get(in.get()))
                    .token(in.getLong())
                    .attempt(in.getInt())
                    .startedAt(instant(in))
                    .leaseEndsAt(instant(in))
                    .expiresAt(instant(in))
                    .fingerprint(field(in))
                    .scope(field(in))
                    .key(field(in))
                    .result(in.hasRemaining() ? field(in) : null)
                    .build();
        } catch (BufferUnderflowException | IndexOutOfBoundsException | DateTimeException | ArithmeticException e) {
            throw new Unreadable(id, "is malformed");
        }
    }

    private static Instant instant(ByteBuffer in) {
        return Instant.ofEpochSecond(in.getLong(), in.getInt());
    }

    private static byte[] field(ByteBuffer in) {
        int length = in.getInt();
        if (length < 0 || length > in.remaining()) {
            throw new BufferUnderflowException();
        }
        byte[] field = new byte[length];
        in.get(field);
        return field;
    }

    private static int checksum(RecordId id, byte[] value) {
        CRC32C crc = new CRC32C();
        crc.update(id.bytes());
        crc.update(value, 0, value.length - Integer.BYTES);
        return (int) crc.getValue();
    }
}
