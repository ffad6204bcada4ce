package dev.onceguard.store;

import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A store's answer to {@link IdempotencyStore#remove}. */
public final class Removal {

    private static final Removal REMOVED = new Removal(true, null);
    private static final Removal ABSENT = new Removal(false, null);

    private final boolean removed;
    private final @Nullable Duration leaseLeft;

    private Removal(boolean removed, @Nullable Duration leaseLeft) {
        this.removed = removed;
        this.leaseLeft = leaseLeft;
    }

    /** The record was there and is gone. */
    public static Removal removed() {
        return REMOVED;
    }

    /** There was no record, or only an expired one. */
    public static Removal absent() {
        return ABSENT;
    }

    /** The record stays, because its lease runs for this much longer. */
    public static Removal refused(Duration leaseLeft) {
        return new Removal(false, ClaimResult.bounded(leaseLeft));
    }

    /** Whether a record was removed. */
    public boolean isRemoved() {
        return removed;
    }

    /** The time left on the lease that prevented the removal, if one did. */
    public Optional<Duration> leaseLeft() {
        return Optional.ofNullable(leaseLeft);
    }

    @Override
    public String toString() {
        return leaseLeft != null ? "REFUSED[" + leaseLeft + " left]" : removed ? "REMOVED" : "ABSENT";
    }
}
