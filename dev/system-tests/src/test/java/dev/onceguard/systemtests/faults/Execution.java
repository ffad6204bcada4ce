package dev.onceguard.systemtests.faults;

import java.time.Duration;

/** One run of an operation. A time is {@link #NEVER} until it has come. */
final class Execution {

    static final long NEVER = Long.MAX_VALUE;

    private static final long LEASE = Worker.LEASE.toNanos();

    /** The server's wall clock times the lease, and may be slewed against the workers' monotonic one. */
    private static final long CLOCK_SLACK = Duration.ofMillis(20).toNanos();

    /** Enough to sit out the deadlines of two silent connections. */
    static final long TIME_TO_RECORD = Duration.ofSeconds(12).toNanos();

    /** Why an operation may lose its key, or go unrecorded. */
    enum Excuse {
        PAST_MAX_RUN_TIME,
        OUT_OF_REACH,
        DIED,
        NONE
    }

    final String answer;
    final int attempt;
    final long calledAt;
    private final Life owner;
    private final boolean renewed;
    private final long startedAt;
    private long endedAt = NEVER;
    private long toldAt = NEVER;
    private boolean returned;

    Execution(Life owner, String answer, int attempt, boolean renewed, long calledAt, long startedAt) {
        this.owner = owner;
        this.answer = answer;
        this.attempt = attempt;
        this.renewed = renewed;
        this.calledAt = calledAt;
        this.startedAt = startedAt;
    }

    void ended(boolean returned, long at) {
        this.returned = returned;
        this.endedAt = at;
    }

    void toldUnrecorded(long at) {
        toldAt = at;
    }

    boolean returned() {
        return returned;
    }

    boolean outlastedALease() {
        return returned && renewed && endedAt - startedAt > LEASE;
    }

    /** No fault excuses this: an owner holds its key for one lease from its call, unless its operation has ended. */
    boolean isIntrudedOnBy(Execution other) {
        return other.attempt == attempt
                || (other.attempt > attempt && other.startedAt < Math.min(firstLeaseEnd(), endedAt));
    }

    /** Only an operation that has thrown gives its key up. */
    boolean isRepeatedBy(Execution next) {
        return returned || next.startedAt < endedAt;
    }

    Excuse excuseForRepeat(Execution next) {
        // If an attempt is missing, a claim that ran nothing took the key, at a time that is not known.
        long earliest = next.attempt == attempt + 1 ? next.calledAt : calledAt;
        return excuse(Math.max(earliest, firstLeaseEnd()), next.startedAt, next.startedAt > owner.signalledAt());
    }

    Excuse excuseForNoRecord() {
        return excuse(firstLeaseEnd(), endedAt + TIME_TO_RECORD, true);
    }

    /** The key was lost at some time between these two. */
    private Excuse excuse(long from, long to, boolean afterTheSignal) {
        if (!renewed) {
            return Excuse.PAST_MAX_RUN_TIME;
        }
        boolean hadTimeToRecord = returned && owner.timeInReach(endedAt, owner.signalledAt()) > TIME_TO_RECORD;
        if (afterTheSignal && !hadTimeToRecord && owner.mayHaveDropped(toldAt)) {
            return Excuse.DIED;
        }
        // An exit gives up on a store that stays away, however long the lease has left, so all its time counts.
        boolean cutOff = owner.wasCutOff(afterTheSignal ? Math.min(from, owner.signalledAt()) : from, to);
        return cutOff ? Excuse.OUT_OF_REACH : Excuse.NONE;
    }

    private long firstLeaseEnd() {
        return calledAt + LEASE - CLOCK_SLACK;
    }

    /** Times are milliseconds after {@code zero}. */
    String describe(long zero) {
        return "%s: attempt %d called at %s, started at %s, %s at %s, told unrecorded at %s, faults timed from its call %s"
                .formatted(
                        answer,
                        attempt,
                        millis(calledAt, zero),
                        millis(startedAt, zero),
                        returned ? "returned" : endedAt == NEVER ? "ended" : "threw",
                        millis(endedAt, zero),
                        millis(toldAt, zero),
                        owner.faultsAround(calledAt));
    }

    private static String millis(long time, long zero) {
        return time == NEVER ? "never" : Long.toString((time - zero) / 1_000_000);
    }
}
