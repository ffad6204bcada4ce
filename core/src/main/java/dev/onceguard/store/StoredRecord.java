package dev.onceguard.store;

import static java.util.Objects.requireNonNull;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** All that a store keeps for one key. It never includes the payload. */
public final class StoredRecord {

    private static final RecordState[] STATES = RecordState.values();

    private final RecordId id;
    private final byte[] scope;
    private final byte[] key;
    private final byte[] fingerprint;

    private final long token;
    private final int attempt;
    private final byte @Nullable [] result;

    // An in-memory store keeps millions of these, so instants are taken apart, and the state has the two bits that a
    // nano leaves.
    private final long startedAtSecond;
    private final int startedAtNanoAndState;
    private final long leaseEndsAtSecond;
    private final int leaseEndsAtNano;
    private final long expiresAtSecond;
    private final int expiresAtNano;

    @SuppressWarnings("EnumOrdinal") // It never leaves this class.
    private StoredRecord(Builder builder) {
        id = requireNonNull(builder.id, "id");
        scope = requireNonNull(builder.scope, "scope");
        key = requireNonNull(builder.key, "key");
        fingerprint = requireNonNull(builder.fingerprint, "fingerprint");

        token = builder.token;
        attempt = builder.attempt;
        Instant startedAt = requireNonNull(builder.startedAt, "startedAt");
        startedAtSecond = startedAt.getEpochSecond();
        startedAtNanoAndState = (startedAt.getNano() << 2)
                | requireNonNull(builder.state, "state").ordinal();
        Instant leaseEndsAt = requireNonNull(builder.leaseEndsAt, "leaseEndsAt");
        leaseEndsAtSecond = leaseEndsAt.getEpochSecond();
        leaseEndsAtNano = leaseEndsAt.getNano();
        Instant expiresAt = requireNonNull(builder.expiresAt, "expiresAt");
        expiresAtSecond = expiresAt.getEpochSecond();
        expiresAtNano = expiresAt.getNano();
        result = builder.result;
    }

    /** Starts an empty record, for a store that reads one back. */
    public static Builder builder() {
        return new Builder();
    }

    /** Starts a record with this one's values. */
    public Builder toBuilder() {
        return builder()
                .id(id)
                .scope(scope)
                .key(key)
                .fingerprint(fingerprint)
                .state(state())
                .token(token)
                .attempt(attempt)
                .startedAt(startedAt())
                .leaseEndsAt(leaseEndsAt())
                .expiresAt(expiresAt())
                .result(result);
    }

    /** The record's identity. */
    public RecordId id() {
        return id;
    }

    /** The scope's framed parts. */
    public byte[] scope() {
        return scope;
    }

    /** The key in UTF-8. */
    public byte[] key() {
        return key;
    }

    /** The fingerprint of the payload that the key was first used with. */
    public byte[] fingerprint() {
        return fingerprint;
    }

    /** How far the operation got. */
    public RecordState state() {
        return STATES[startedAtNanoAndState & 3];
    }

    /** The token of the latest owner. */
    public long token() {
        return token;
    }

    /** The latest attempt, counted from 1. */
    public int attempt() {
        return attempt;
    }

    /** When the first attempt started. */
    public Instant startedAt() {
        return Instant.ofEpochSecond(startedAtSecond, startedAtNanoAndState >>> 2);
    }

    /** When the lease ends, or when the attempt completed or failed. */
    public Instant leaseEndsAt() {
        return Instant.ofEpochSecond(leaseEndsAtSecond, leaseEndsAtNano);
    }

    /** From when the record counts as absent. */
    public Instant expiresAt() {
        return Instant.ofEpochSecond(expiresAtSecond, expiresAtNano);
    }

    /** The result once completed. Until then the steps stored so far, or null. */
    public byte @Nullable [] result() {
        return result;
    }

    @Override
    public String toString() {
        return "StoredRecord[" + id + ", " + state() + ", attempt " + attempt + "]";
    }

    /** Collects a record's values. Not thread-safe. */
    public static final class Builder {

        private @Nullable RecordId id;
        private byte @Nullable [] scope;
        private byte @Nullable [] key;
        private byte @Nullable [] fingerprint;
        private @Nullable RecordState state;
        private long token;
        private int attempt;
        private @Nullable Instant startedAt;
        private @Nullable Instant leaseEndsAt;
        private @Nullable Instant expiresAt;
        private byte @Nullable [] result;

        private Builder() {}

        /** Sets {@link StoredRecord#id()}. */
        public Builder id(RecordId id) {
            this.id = id;
            return this;
        }

        /** Sets {@link StoredRecord#scope()}. */
        public Builder scope(byte[] scope) {
            this.scope = scope;
            return this;
        }

        /** Sets {@link StoredRecord#key()}. */
        public Builder key(byte[] key) {
            this.key = key;
            return this;
        }

        /** Sets {@link StoredRecord#fingerprint()}. */
        public Builder fingerprint(byte[] fingerprint) {
            this.fingerprint = fingerprint;
            return this;
        }

        /** Sets {@link StoredRecord#state()}. */
        public Builder state(RecordState state) {
            this.state = state;
            return this;
        }

        /** Sets {@link StoredRecord#token()}. */
        public Builder token(long token) {
            this.token = token;
            return this;
        }

        /** Sets {@link StoredRecord#attempt()}. */
        public Builder attempt(int attempt) {
            this.attempt = attempt;
            return this;
        }

        /** Sets {@link StoredRecord#startedAt()}. */
        public Builder startedAt(Instant startedAt) {
            this.startedAt = startedAt;
            return this;
        }

        /** Sets {@link StoredRecord#leaseEndsAt()}. */
        public Builder leaseEndsAt(Instant leaseEndsAt) {
            this.leaseEndsAt = leaseEndsAt;
            return this;
        }

        /** Sets {@link StoredRecord#expiresAt()}. */
        public Builder expiresAt(Instant expiresAt) {
            this.expiresAt = expiresAt;
            return this;
        }

        /** Sets {@link StoredRecord#result()}. */
        public Builder result(byte @Nullable [] result) {
            this.result = result;
            return this;
        }

        /**
         * Returns the record.
         *
         * @throws NullPointerException if a value other than the result is missing
         */
        public StoredRecord build() {
            return new StoredRecord(this);
        }
    }
}
