package dev.onceguard;

import static java.lang.System.Logger.Level.WARNING;

import dev.onceguard.IdempotencyEvent.Kind;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.IdempotencyStore.Renewal;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordState;
import dev.onceguard.store.ResultTooLargeException;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;

/**
 * One attempt's hold on a key, from the claim to its end.
 *
 * <p>The state moves before the store is called, and never back. So once an operation has succeeded nothing can fail
 * its record, whatever the store then does.
 */
final class Lease {

    private enum State {
        RUNNING,
        SUCCEEDED,
        FAILED
    }

    private final Call call;
    private final int attempt;
    private final Upkeep upkeep;
    private final AtomicReference<State> state = new AtomicReference<>(State.RUNNING);
    private volatile boolean lost;

    private Lease(Call call, int attempt, long claimedAt) {
        this.call = call;
        this.attempt = attempt;
        this.upkeep = new Upkeep(call.settings(), claimedAt);
    }

    static Lease start(Call call, int attempt, long claimedAt) {
        Lease lease = new Lease(call, attempt, claimedAt);
        if (!call.store().joinsTransaction() && !call.settings().maxRunTime().isZero()) {
            call.keeper().keep(lease);
        }
        return lease;
    }

    /** Renews leases that share a store. */
    static List<Renewal> renewAll(List<Lease> leases) {
        return leases.get(0).store().renewAll(leases.stream().map(Lease::owner).toList());
    }

    /** Returns whether the store now has the operation's value. */
    boolean complete(byte[] result) {
        if (!state.compareAndSet(State.RUNNING, State.SUCCEEDED)) {
            throw new IllegalStateException("This reservation has already been completed, failed or closed");
        }
        Kind ending;
        try {
            ending = StoreCalls.despiteInterrupt(() -> record(result));
        } catch (Throwable e) {
            Log.write(WARNING, "The operation of " + this + " succeeded, but the store failed to record it", e);
            report(Kind.UNRECORDED);
            call.keeper().backlog().add(this, result);
            return false;
        }
        end(ending);
        if (ending == Kind.LOST) {
            throw new ReservationLostException();
        }
        return ending == Kind.EXECUTED;
    }

    /** Sends the result once. Returns EXECUTED, RESULT_DROPPED or LOST, or throws what the store throws. */
    Kind record(byte[] result) {
        try {
            if (store().complete(owner(), result)) {
                return Results.isAvailable(result) ? Kind.EXECUTED : Kind.RESULT_DROPPED;
            }
        } catch (ResultTooLargeException e) {
            Log.write(WARNING, "The result of " + this + " is not kept, and retries will get 410. " + e.getMessage());
            if (store().complete(owner(), Results.unavailable())) {
                return Kind.RESULT_DROPPED;
            }
        }
        lost = true;
        return Kind.LOST;
    }

    /** Frees the key for the next attempt, unless this one has already ended. */
    void fail() {
        if (!state.compareAndSet(State.RUNNING, State.FAILED)) {
            return;
        }
        try {
            if (!StoreCalls.despiteInterrupt(() -> store().fail(owner()) || hasEndedAs(RecordState.FAILED))) {
                lost = true;
            }
        } catch (Exception e) {
            throw StoreCalls.unavailable("The attempt's failure was not recorded, so a retry waits for its lease", e);
        } finally {
            end(lost ? Kind.LOST : Kind.FAILED);
        }
    }

    /** A store also refuses a call that it has sent twice, after the loss of the first reply. */
    private boolean hasEndedAs(RecordState ending) {
        return store().find(owner().id())
                .filter(found -> found.state() == ending && found.token() == owner().token())
                .isPresent();
    }

    /** A renewal is also refused if this lease's own ending overtook it, and that is no loss. */
    void renewalRefused() {
        if (state.get() == State.RUNNING) {
            lost = true;
            call.keeper().stopRenewing(this);
            Log.write(WARNING, "The lease of " + this + " was lost while its operation was running");
        }
    }

    void end(Kind ending) {
        call.keeper().release(this);
        report(ending);
    }

    private void report(Kind kind) {
        call.report(kind, attempt);
    }

    Call call() {
        return call;
    }

    IdempotencyStore store() {
        return call.store();
    }

    Ownership owner() {
        return call.claim().owner();
    }

    Upkeep upkeep() {
        return upkeep;
    }

    int attempt() {
        return attempt;
    }

    boolean isLost() {
        return lost;
    }

    @Override
    public String toString() {
        return "record " + owner().id() + ", attempt " + attempt;
    }
}
