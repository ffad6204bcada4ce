package dev.onceguard.jdbc.internal.record;

import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.RecordState;
import dev.onceguard.store.StoredRecord;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.TimeUnit;

/** A record as it was read, and the database's time at that moment. */
public record Row(StoredRecord record, Instant now) {

    public static final int IN_PROGRESS = 0;
    public static final int COMPLETED = 1;
    public static final int FAILED = 2;

    /** A SELECT up to its FROM, whose rows {@link #read} takes. {@code result} is that column, a part of it, or NULL. */
    public static String select(StoreDialect dialect, String result) {
        return "SELECT " + ClaimUpsert.COLUMNS + ", " + result + ", " + dialect.now() + " FROM ";
    }

    public static Row read(ResultSet row) throws SQLException {
        StoredRecord record = StoredRecord.builder()
                .id(readId(row))
                .scope(row.getBytes(2))
                .key(row.getBytes(3))
                .fingerprint(row.getBytes(4))
                .state(state(row.getInt(5)))
                .token(row.getLong(6))
                .attempt(row.getInt(7))
                .startedAt(instant(row.getLong(8)))
                .leaseEndsAt(instant(row.getLong(9)))
                .expiresAt(instant(row.getLong(10)))
                .result(row.getBytes(11))
                .build();
        return new Row(record, instant(row.getLong(12)));
    }

    public static RecordId readId(ResultSet row) throws SQLException {
        return RecordId.of(row.getBytes(1));
    }

    public static long micros(Duration span) {
        return TimeUnit.MICROSECONDS.convert(span);
    }

    /** The microseconds from the start of a lease until its record expires. */
    static long lifetime(Ownership owner) {
        return micros(owner.lease()) + micros(owner.retention());
    }

    boolean isIn(RecordState state, Ownership owner) {
        return record.state() == state && record.token() == owner.token() && now.isBefore(record.expiresAt());
    }

    /** Tells whether a write that was sent so long ago started this lease. */
    boolean leaseBeganWithin(Duration span, Ownership owner) {
        return !record.leaseEndsAt().minus(owner.lease()).isBefore(now.minus(span));
    }

    private static Instant instant(long micros) {
        return Instant.EPOCH.plus(micros, ChronoUnit.MICROS);
    }

    private static RecordState state(int code) throws SQLException {
        return switch (code) {
            case IN_PROGRESS -> RecordState.IN_PROGRESS;
            case COMPLETED -> RecordState.COMPLETED;
            case FAILED -> RecordState.FAILED;
            default -> throw new SQLException("A record has the unknown state " + code);
        };
    }
}
