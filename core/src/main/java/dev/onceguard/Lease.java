package dev.onceguard;

import static java.lang.System.Logger.Level.DEBUG;
import static java.lang.System.Logger.Level.WARNING;

import dev.onceguard.IdempotencyEvent.Kind;
import dev.onceguard.internal.runtime.Held;
import dev.onceguard.internal.runtime.Log;
import dev.onceguard.internal.runtime.RenewalSchedule;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.IdempotencyStore.Renewal;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordState;
import dev.onceguard.store.ResultTooLargeException;
import dev.onceguard.store.StoredRecord;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One attempt's hold on a key, from the claim to its end.
 *
 * <p>The state moves to its end before the store is called, and never back. So once an operation has succeeded nothing
 * can fail its record, whatever the store then does. The exception is a result written in the caller's transaction,
 * which stands or falls with that.
 */
final class Lease implements Held {

    private enum State {
        RUNNING,
        /** The result is in a transaction of the caller's, which may yet roll back. */
        HANDED_OVER,
        SUCCEEDED,
        FAILED
    }

    private static final String STEP_NOT_STORED =
            "A step ran but was not stored, so a retry may run it again under the same downstream key";

    private final Call call;
    private final int attempt;
    private final AtomicReference<@Nullable Thread> starter = new AtomicReference<>();
    private final RenewalSchedule schedule;
    private final Surroundings surroundings;
    private final AtomicReference<State> state = new AtomicReference<>(State.RUNNING);
    private volatile Kind endingOnCommit = Kind.EXECUTED;
    private final AtomicBoolean ended = new AtomicBoolean();
    private volatile boolean lost;

    private Lease(Call call, int attempt, long claimedAt) {
        this.call = call;
        this.attempt = attempt;
        this.schedule =
                new RenewalSchedule(call.settings().lease(), call.settings().maxRunTime(), claimedAt);
        this.surroundings = call.surroundings();
    }

    static Lease start(Call call, int attempt, long claimedAt) {
        Lease lease = new Lease(call, attempt, claimedAt);
        if (!call.store().joinsTransaction() && !call.settings().maxRunTime().isZero()) {
            call.runtime().keeper().keep(lease);
        }
        lease.starter.set(call.runtime().attemptBegan());
        return lease;
    }

    /** Returns whether the store now has the operation's value. */
    boolean complete(byte[] result) {
        succeed();
        CompletableFuture<Boolean> commit = surroundings.commit();
        if (commit == null) {
            return recordSuccess(result);
        }
        if (lost) {
            throw undo(List.of(this), Kind.LOST, new ReservationLostException());
        }
        surroundings.shareUntilCommit(owner().id(), result);
        var unused = commit.thenAccept(committed -> endWithTransaction(committed, result));
        return Results.isAvailable(result) && commit.getNow(true);
    }

    boolean awaitsCommit() {
        return surroundings.commit() != null;
    }

    /** The caller has its value by now, so trouble can only be logged. */
    private void endWithTransaction(boolean committed, byte[] result) {
        try {
            if (committed) {
                recordSuccess(result);
            } else {
                state.set(State.FAILED);
                endAsFailed(State.RUNNING);
            }
        } catch (IdempotencyException e) {
            Log.write(WARNING, "The end of the transaction of " + this + " was not recorded", e);
        }
    }

    private boolean recordSuccess(byte[] result) {
        Kind ending;
        try {
            ending = StoreCalls.despiteInterrupt(() -> record(store(), result));
        } catch (Throwable e) {
            if (store().joinsTransaction()) {
                throw undo(List.of(this), Kind.STORE_UNAVAILABLE, notRecordedInTransaction(e));
            }
            recordLater(result);
            Log.write(WARNING, "The operation of " + this + " succeeded, but the store failed to record it", e);
            return false;
        }
        if (ending == Kind.LOST) {
            throw undo(List.of(this), ending, new ReservationLostException());
        }
        end(ending);
        return ending == Kind.EXECUTED;
    }

    void succeed() {
        if (!state.compareAndSet(State.RUNNING, State.SUCCEEDED)) {
            throw alreadyEnded();
        }
    }

    void recordLater(byte[] result) {
        call.runtime().operationEnded(starter.getAndSet(null));
        report(Kind.UNRECORDED);
        call.runtime().keeper().recordLater(this, result);
    }

    /** Takes back writes that have no record, in case the caller commits them all the same. */
    static IdempotencyException undo(List<Lease> leases, Kind ending, IdempotencyException reason) {
        IdempotencyStore store = leases.get(0).store();
        leases.get(0).surroundings.operationFailed();
        try {
            if (store.joinsTransaction()) {
                StoreCalls.despiteInterrupt(
                        () -> store.failAll(leases.stream().map(Lease::owner).toList()));
            }
        } catch (RuntimeException e) {
            reason.addSuppressed(e);
        }
        leases.forEach(lease -> lease.end(ending));
        return reason;
    }

    /** May be called again, by a caller that retries its transaction. */
    void completeIn(IdempotencyStore joined, byte[] result) {
        if (state.get() != State.RUNNING && !isHandedOver()) {
            throw alreadyEnded();
        }
        Kind ending;
        try {
            // A store accepts a repeated completion. If the earlier transaction did commit, this one must not.
            ending = StoreCalls.despiteInterrupt(
                    () -> isHandedOver() && !joined.renew(owner(), null) ? Kind.LOST : record(joined, result));
        } catch (Exception e) {
            surroundings.operationFailed();
            throw notRecordedInTransaction(e);
        }
        call.runtime().keeper().release(this);
        if (ending == Kind.LOST) {
            surroundings.operationFailed();
            throw new ReservationLostException();
        }
        endingOnCommit = ending;
        state.compareAndSet(State.RUNNING, State.HANDED_OVER);
    }

    /** Sends the result once. Returns EXECUTED, RESULT_DROPPED or LOST, or throws what the store throws. */
    Kind record(IdempotencyStore store, byte[] result) {
        try {
            return endingOf(store.complete(owner(), result), result);
        } catch (ResultTooLargeException e) {
            Log.write(WARNING, "The result of " + this + " is not kept, and retries will get 410. " + e.getMessage());
            return endingOf(store.complete(owner(), Results.unavailable()), Results.unavailable());
        }
    }

    Kind endingOf(boolean accepted, byte[] result) {
        if (!accepted) {
            lost = true;
            return Kind.LOST;
        }
        return Results.isAvailable(result) ? Kind.EXECUTED : Kind.RESULT_DROPPED;
    }

    /** Ends a run that returned after {@link #completeIn}. Returns false if its transaction turns out to be undone. */
    boolean confirmHandover() {
        state.set(State.SUCCEEDED);
        Kind ending = endingOnCommit;
        try {
            ending = StoreCalls.despiteInterrupt(
                    () -> storedState() == RecordState.COMPLETED || isLocked() ? endingOnCommit : sendFailure());
        } catch (RuntimeException e) {
            Log.write(DEBUG, "The store did not confirm the commit of " + this, e);
        }
        end(ending);
        return ending == Kind.EXECUTED;
    }

    /** Frees the key for the next attempt, unless this one has already ended. */
    void fail() {
        State before = state.getAndUpdate(now -> now == State.SUCCEEDED ? now : State.FAILED);
        if (before == State.SUCCEEDED || before == State.FAILED) {
            return;
        }
        if (before == State.RUNNING) {
            surroundings.operationFailed();
        }
        endAsFailed(before);
    }

    /** A failure that expires at once is a removal that is fenced, which the port has no other way to say. */
    void release() {
        if (attempt > 1 || !state.compareAndSet(State.RUNNING, State.FAILED)) {
            fail();
            return;
        }
        surroundings.operationFailed();
        Ownership fleeting = Ownership.of(owner().id(), owner().token(), owner().lease(), Settings.SHORTEST);
        try {
            StoreCalls.despiteInterrupt(() -> store().fail(fleeting));
            // So that the caller's next request cannot come too soon.
            call.runtime().scheduler().sleep(2 * Settings.SHORTEST.toNanos());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (Exception e) {
            throw notFailed(store(), e);
        } finally {
            end(Kind.FAILED);
        }
    }

    private void endAsFailed(State before) {
        Kind ending = Kind.FAILED;
        try {
            ending = StoreCalls.despiteInterrupt(() -> {
                if (lost) {
                    return Kind.LOST;
                }
                return before == State.HANDED_OVER && isLocked() ? endingOnCommit : sendFailure();
            });
        } catch (Exception e) {
            throw notFailed(store(), e);
        } finally {
            end(ending);
        }
    }

    /** For a caller that sends the failure itself. */
    boolean failIfRunning() {
        boolean wasRunning = state.compareAndSet(State.RUNNING, State.FAILED);
        if (wasRunning) {
            surroundings.operationFailed();
        }
        return wasRunning;
    }

    /** A store refuses a failure after a takeover, but also after a commit, or when it has sent the failure twice. */
    private Kind sendFailure() {
        RecordState found = store().fail(owner()) ? RecordState.FAILED : storedState();
        if (found == null) {
            lost = true;
            return Kind.LOST;
        }
        return found == RecordState.COMPLETED ? endingOnCommit : Kind.FAILED;
    }

    /** The record's state, or null if it is no longer under this attempt's token. */
    private @Nullable RecordState storedState() {
        return store().find(owner().id())
                .filter(found -> found.token() == owner().token())
                .map(StoredRecord::state)
                .orElse(null);
    }

    /** If the caller's transaction is still open, a write from here would wait for the very thread that sends it. */
    private boolean isLocked() {
        return store().renewAll(List.of(owner())).get(0) == Renewal.SKIPPED;
    }

    void requireUnended() {
        if (state.get() != State.RUNNING) {
            throw alreadyEnded();
        }
    }

    /** Asks the store if the lease may be over, so that no step runs beside a successor's. */
    void requireRunning() {
        requireUnended();
        if (!lost && mayBeOver()) {
            extend("The step did not run", () -> store().renew(owner(), null));
        }
        if (lost) {
            throw new ReservationLostException();
        }
    }

    /** The store has the first {@code stored} bytes already. */
    void appendSteps(byte[] steps, int stored) {
        extend(STEP_NOT_STORED, () -> store().extendSteps(owner(), steps, stored));
    }

    void replaceSteps(byte[] steps) {
        extend(STEP_NOT_STORED, () -> store().renew(owner(), steps));
    }

    /** A null only takes the record's lock. If this throws, the transaction cannot commit. */
    void saveStepsIn(IdempotencyStore joined, byte @Nullable [] steps) {
        boolean held;
        try {
            held = StoreCalls.despiteInterrupt(() -> joined.renew(owner(), steps));
        } catch (ResultTooLargeException e) {
            throw e;
        } catch (Exception e) {
            surroundings.operationFailed();
            throw StoreCalls.unavailable("The transaction was rolled back, and a retry is safe", e);
        }
        if (!held) {
            surroundings.operationFailed();
            renewalRefused();
            throw new ReservationLostException();
        }
    }

    /** It writes first. That waits for a commit which is under way, and gets a transaction past an older snapshot. */
    byte @Nullable [] readSteps(IdempotencyStore store) {
        if (store.joinsTransaction()) {
            saveStepsIn(store, null);
        } else {
            extend(STEP_NOT_STORED, () -> store.renew(owner(), null));
        }
        return StoreCalls.call("The steps were not read, and a retry is safe", () -> store.find(owner().id()))
                .filter(found -> found.token() == owner().token())
                .orElseThrow(ReservationLostException::new)
                .result();
    }

    private void extend(String consequenceOfFailure, Supplier<Boolean> renewal) {
        long sentAt = call.runtime().now();
        boolean held;
        try {
            held = StoreCalls.despiteInterrupt(renewal);
        } catch (ResultTooLargeException e) {
            throw e;
        } catch (Exception e) {
            throw StoreCalls.unavailable(consequenceOfFailure, e);
        }
        if (!held) {
            renewalRefused();
            throw new ReservationLostException();
        }
        schedule.renewedAt(sentAt);
    }

    /** A renewal is also refused if this lease's own ending overtook it, and that is no loss. */
    @Override
    public void renewalRefused() {
        if (state.get() == State.RUNNING) {
            lost = true;
            call.runtime().keeper().release(this);
            Log.write(WARNING, "The lease of " + this + " was lost while its operation was running");
        }
    }

    void end(Kind ending) {
        call.runtime().keeper().release(this);
        report(ending);
        if (ended.compareAndSet(false, true)) {
            call.runtime().operationEnded(starter.getAndSet(null));
            call.runtime().leave();
        }
    }

    @Override
    public boolean recordAlone(byte[] result) {
        return record(store(), result) != Kind.LOST;
    }

    @Override
    public void recordedLate() {
        end(Kind.RECORDED_LATE);
    }

    @Override
    public void abandoned() {
        end(Kind.ABANDONED);
    }

    private void report(Kind kind) {
        call.report(kind, attempt);
    }

    private static IllegalStateException alreadyEnded() {
        return new IllegalStateException("This reservation has already been completed, failed or closed");
    }

    static StoreUnavailableException notFailed(IdempotencyStore store, Exception cause) {
        return StoreCalls.unavailable(
                store.joinsTransaction()
                        ? "The operation's writes may not have been undone, so roll the transaction back"
                        : "The attempt's failure was not recorded, so a retry waits for its lease",
                cause);
    }

    static StoreUnavailableException notRecordedInTransaction(Throwable cause) {
        return StoreCalls.unavailable("The result was not recorded. Roll the transaction back: a retry is safe", cause);
    }

    Call call() {
        return call;
    }

    @Override
    public IdempotencyStore store() {
        return call.store();
    }

    @Override
    public Ownership owner() {
        return call.claim().owner();
    }

    @Override
    public RenewalSchedule schedule() {
        return schedule;
    }

    int attempt() {
        return attempt;
    }

    boolean isHandedOver() {
        return state.get() == State.HANDED_OVER;
    }

    boolean hasFailed() {
        return state.get() == State.FAILED;
    }

    boolean hasEnded() {
        return ended.get();
    }

    boolean isLost() {
        return lost;
    }

    boolean mayBeOver() {
        return state.get() == State.RUNNING
                && !store().joinsTransaction()
                && schedule.mayBeOver(call.runtime().now());
    }

    @Override
    public String toString() {
        return "record " + owner().id() + ", attempt " + attempt;
    }
}
