package dev.onceguard.store;

import static java.util.Objects.requireNonNull;

import java.time.Duration;

/** One attempt's title to a record, and the spans from which the store works out its deadlines. */
public final class Ownership {

    private static final Duration SHORTEST = Duration.ofMillis(1);

    private final RecordId id;
    private final long token;
    private final Duration lease;
    private final Duration retention;

    private Ownership(RecordId id, long token, Duration lease, Duration retention) {
        this.id = requireNonNull(id, "id");
        this.token = token;
        this.lease = positive("lease", lease);
        this.retention = positive("retention", retention);
    }

    /**
     * Returns the title that {@code token} gives to the record {@code id}.
     *
     * @throws IllegalArgumentException if a span is under a millisecond
     */
    public static Ownership of(RecordId id, long token, Duration lease, Duration retention) {
        return new Ownership(id, token, lease, retention);
    }

    /** The record that is owned. */
    public RecordId id() {
        return id;
    }

    /** A random number that tells this attempt from every other. All 64 bits count. */
    public long token() {
        return token;
    }

    /** How long a claim or a renewal keeps others out. */
    public Duration lease() {
        return lease;
    }

    /** How long the record lives once it has completed or failed, or its lease has ended. */
    public Duration retention() {
        return retention;
    }

    @Override
    public String toString() {
        return "Ownership[" + id + "]";
    }

    private static Duration positive(String name, Duration span) {
        if (requireNonNull(span, name).compareTo(SHORTEST) < 0) {
            throw new IllegalArgumentException(name + " must be at least 1 ms, but is " + span);
        }
        return span;
    }
}
