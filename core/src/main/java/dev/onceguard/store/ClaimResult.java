package dev.onceguard.store;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** A store's answer to a claim. */
public final class ClaimResult {

    /** The four answers. */
    public enum Kind {
        /** The caller owns the key now. */
        STARTED,
        /** The operation has completed. */
        REPLAY,
        /** Another owner's lease is running. */
        IN_PROGRESS,
        /** The key was used with another payload. */
        MISMATCH
    }

    private static final ClaimResult MISMATCH = new ClaimResult(Kind.MISMATCH, 0, null, Duration.ZERO, Duration.ZERO);

    private final Kind kind;
    private final int attempt;
    private final byte @Nullable [] result;
    private final Duration leaseLeft;
    private final Duration age;

    private ClaimResult(Kind kind, int attempt, byte @Nullable [] result, Duration leaseLeft, Duration age) {
        this.kind = kind;
        this.attempt = attempt;
        this.result = result;
        this.leaseLeft = leaseLeft;
        this.age = age;
    }

    /** The caller owns the key for this attempt, counted from 1, and inherits the steps stored so far, if any. */
    public static ClaimResult started(int attempt, byte @Nullable [] steps) {
        return new ClaimResult(Kind.STARTED, attempt, steps, Duration.ZERO, Duration.ZERO);
    }

    /** The operation has completed with this result. A record that has lost its result gives null. */
    public static ClaimResult replay(byte @Nullable [] result) {
        return new ClaimResult(Kind.REPLAY, 0, result, Duration.ZERO, Duration.ZERO);
    }

    /** Another owner's lease runs for this much longer. */
    public static ClaimResult inProgress(Duration leaseLeft) {
        return inProgress(leaseLeft, Duration.ZERO);
    }

    /** Another owner's lease runs for this much longer, and its attempt has this {@link #age}. */
    public static ClaimResult inProgress(Duration leaseLeft, Duration age) {
        return new ClaimResult(
                Kind.IN_PROGRESS,
                0,
                null,
                bounded(requireNonNull(leaseLeft, "leaseLeft")),
                age.isNegative() ? Duration.ZERO : bounded(age));
    }

    /** A damaged record may spell any time, and whoever is told to wait counts in the nanoseconds of a long. */
    static Duration bounded(Duration span) {
        Duration century = Duration.ofDays(36_525);
        return span.compareTo(century) > 0 ? century : span;
    }

    /** The key was used with another payload. */
    public static ClaimResult mismatch() {
        return MISMATCH;
    }

    /** Which answer this is. */
    public Kind kind() {
        return kind;
    }

    /** The attempt that started, or 0 for any other answer. */
    public int attempt() {
        return attempt;
    }

    /** The result to replay, or the steps that a started attempt inherits, or null. */
    public byte @Nullable [] result() {
        return result;
    }

    /** The time left on the other owner's lease, or zero for any other answer. */
    public Duration leaseLeft() {
        return leaseLeft;
    }

    /** How long the other owner's attempt has run, or zero if that is not known. A record has the start of its first attempt only. */
    public Duration age() {
        return age;
    }

    @Override
    public String toString() {
        return switch (kind) {
            case STARTED -> kind + "[attempt " + attempt + "]";
            case IN_PROGRESS -> kind + "[" + leaseLeft + " left]";
            case REPLAY, MISMATCH -> kind.toString();
        };
    }
}
