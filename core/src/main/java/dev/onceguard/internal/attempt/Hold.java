package dev.onceguard.internal.attempt;

import static java.lang.System.Logger.Level.WARNING;
import static java.util.Objects.requireNonNull;

import dev.onceguard.internal.Log;
import dev.onceguard.internal.runtime.Held;
import dev.onceguard.internal.runtime.RenewalSchedule;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordState;
import dev.onceguard.store.StoredRecord;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** One attempt's hold on a key, from the claim to its end. What that end does is up to its {@link Attempt}. */
public final class Hold implements Held {

    private static final Duration INSTANT = Duration.ofMillis(1);

    private final Caller caller;
    private final Claim claim;
    private final int number;
    private final RenewalSchedule schedule;
    private final Steps steps;
    private final AtomicReference<Attempt> attempt;
    private final AtomicReference<@Nullable Thread> starter = new AtomicReference<>();
    private final AtomicBoolean ended = new AtomicBoolean();
    private volatile boolean lost;
    private volatile @Nullable Thread runner;

    private Hold(Caller caller, Claim claim, ClaimResult started, Map<String, byte[]> steps, long claimedAt) {
        this.caller = caller;
        this.claim = claim;
        this.number = started.attempt();
        this.schedule = new RenewalSchedule(claim.owner().lease(), caller.maxRunTime(), claimedAt);
        this.steps = new Steps(new StepWrites(this), steps, started.result());
        this.attempt = new AtomicReference<>(caller.store().joinsTransaction() ? Joined.RUNNING : Leased.RUNNING);
    }

    static Hold start(Caller caller, Claim claim, ClaimResult started, Map<String, byte[]> steps, long claimedAt) {
        Hold hold = new Hold(caller, claim, started, steps, claimedAt);
        if (hold.attempt() == Leased.RUNNING && !caller.maxRunTime().isZero()) {
            caller.runtime().keeper().keep(hold);
        }
        hold.starter.set(caller.runtime().attemptBegan());
        return hold;
    }

    /** Stores the results of operations that have succeeded, and says how each has ended. */
    public static List<Ending> complete(List<Hold> holds, List<byte[]> results) {
        requireOneStore(holds);
        holds.forEach(Hold::requireRunning);
        return holds.isEmpty() ? List.of() : holds.get(0).attempt().complete(holds, results);
    }

    /** Frees the keys for the next attempt, except those that have ended. */
    public static void fail(List<Hold> holds) {
        requireOneStore(holds);
        // The running ones first, and together: if the store throws, they at least have ended.
        for (Attempt running : List.of(Joined.RUNNING, Leased.RUNNING)) {
            running.fail(holds, Hold::owner);
        }
        holds.forEach(hold -> hold.attempt().fail(List.of(hold), Hold::owner));
    }

    static <X extends RuntimeException> X failing(List<Hold> holds, X reason) {
        try {
            fail(holds);
        } catch (Obstacle also) {
            reason.addSuppressed(also);
        }
        return reason;
    }

    /** Leaves the key as if it had never been used, unless something has been stored under it. */
    public void release() {
        Attempt state = attempt();
        if (number > 1 || !steps.isEmpty() || !state.isRunning()) {
            fail(List.of(this));
            return;
        }
        // A failure that expires at once is a removal that is fenced, which the port has no other way to say.
        state.fail(List.of(this), hold -> Ownership.of(claim.id(), owner().token(), owner().lease(), INSTANT));
        try {
            // So that the caller's next request cannot come too soon.
            caller.runtime().scheduler().sleep(2 * INSTANT.toNanos());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Whether the record is what {@link #release} leaves, and so stands for no work. */
    public static boolean wasReleased(StoredRecord found) {
        return found.state() == RecordState.FAILED
                && found.result() == null
                && !found.expiresAt().isAfter(found.leaseEndsAt().plus(INSTANT));
    }

    public void completeIn(IdempotencyStore joined, byte[] result) {
        HandedOver.complete(this, joined, result);
        steps.lockedByCurrentTransaction(joined);
    }

    /** A store that the operation brings, as this process reaches it. */
    public IdempotencyStore linkTo(IdempotencyStore store) {
        return caller.runtime().linkTo(store);
    }

    /** Ends a run whose result {@link #completeIn} has stored. Empty for any other. */
    public Optional<Ending> confirmHandover() {
        return attempt() instanceof HandedOver handedOver ? Optional.of(handedOver.confirm(this)) : Optional.empty();
    }

    /** Whether the key may no longer be this attempt's. */
    public boolean mayBeLost() {
        return lost || (attempt() == Leased.RUNNING && schedule.mayBeOver(now()));
    }

    public boolean isRunning() {
        return attempt().isRunning();
    }

    Attempt attempt() {
        return requireNonNull(attempt.get());
    }

    boolean move(Attempt from, Attempt to) {
        return attempt.compareAndSet(from, to);
    }

    void mustMove(Attempt from, Attempt to) {
        if (!move(from, to)) {
            throw alreadyEnded();
        }
    }

    void requireRunning() {
        if (!attempt().isRunning()) {
            throw alreadyEnded();
        }
    }

    static IllegalStateException alreadyEnded() {
        return new IllegalStateException("This reservation has already been completed, failed or closed");
    }

    private static void requireOneStore(List<Hold> holds) {
        for (Hold hold : holds) {
            if (hold.store() != holds.get(0).store()) {
                throw new IllegalArgumentException("The reservations of one batch must come from one store");
            }
        }
    }

    Ending lose() {
        lost = true;
        return Ending.LOST;
    }

    void stopRenewing() {
        caller.runtime().keeper().release(this);
    }

    void handOver() {
        caller.runtime().keeper().handOver(this);
    }

    void recordLater(byte[] result) {
        caller.runtime().operationEnded(starter.getAndSet(null));
        caller.observer().ended(claim.id(), Ending.UNRECORDED, number);
        caller.runtime().keeper().recordLater(this, result);
    }

    static List<Ending> end(List<Hold> holds, List<Ending> endings) {
        for (int i = 0; i < holds.size(); i++) {
            holds.get(i).end(endings.get(i));
        }
        return endings;
    }

    void end(Ending ending) {
        stopRenewing();
        caller.observer().ended(claim.id(), ending, number);
        if (ended.compareAndSet(false, true)) {
            caller.runtime().operationEnded(starter.getAndSet(null));
            caller.runtime().leave();
        }
    }

    /** A renewal is also refused if this hold's own ending overtook it, and that is no loss. */
    @Override
    public void renewalRefused() {
        if (attempt().isRunning()) {
            lost = true;
            stopRenewing();
            Log.write(WARNING, "The lease of " + this + " was lost while its operation was running");
        }
    }

    @Override
    public boolean recordAlone(byte[] result) {
        return !StoreCalls.complete(store(), List.of(this), List.of(result)).contains(Ending.LOST);
    }

    @Override
    public void recordedLate() {
        end(Ending.RECORDED_LATE);
    }

    @Override
    public void abandoned() {
        end(Ending.ABANDONED);
    }

    /** The record, if it is still under this attempt's token. */
    public Optional<StoredRecord> findIn(IdempotencyStore store) {
        return store.find(claim.id()).filter(found -> found.token() == owner().token());
    }

    @Override
    public IdempotencyStore store() {
        return caller.store();
    }

    @Override
    public Ownership owner() {
        return claim.owner();
    }

    @Override
    public RenewalSchedule schedule() {
        return schedule;
    }

    @Override
    public @Nullable Thread runner() {
        return runner;
    }

    public void runsOn(@Nullable Thread thread) {
        runner = thread;
    }

    public Claim claim() {
        return claim;
    }

    public int number() {
        return number;
    }

    public Steps steps() {
        return steps;
    }

    Transaction transaction() {
        return caller.transaction();
    }

    long now() {
        return caller.runtime().now();
    }

    boolean isLost() {
        return lost;
    }

    boolean hasEnded() {
        return ended.get();
    }

    @Override
    public String toString() {
        return "record " + claim.id() + ", attempt " + number;
    }
}
