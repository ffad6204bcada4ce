package dev.onceguard.internal.attempt;

import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import java.util.List;
import java.util.function.Function;

/** The record is in the caller's transaction. Nothing is renewed or kept for later, and every failure is thrown. */
enum Joined implements Attempt {
    RUNNING;

    static final String NOT_RECORDED = "The result was not recorded. Roll the transaction back: a retry is safe";

    @Override
    public boolean isRunning() {
        return true;
    }

    @Override
    public List<Ending> complete(List<Hold> holds, List<byte[]> results) {
        holds.forEach(hold -> hold.mustMove(this, Ended.SUCCEEDED));
        List<Ending> endings;
        try {
            endings = StoreCalls.complete(holds.get(0).store(), holds, results);
        } catch (Throwable e) {
            throw undo(holds, Ending.STORE_UNAVAILABLE, Obstacle.storeFailed(NOT_RECORDED, e));
        }
        if (endings.contains(Ending.LOST)) {
            throw undo(holds, Ending.LOST, Obstacle.lost());
        }
        return Hold.end(holds, endings);
    }

    @Override
    public void fail(List<Hold> holds, Function<Hold, Ownership> owner) {
        StoreCalls.failRunning(
                this, holds, owner, "The operation's writes may not have been undone, so roll the transaction back");
    }

    /** Takes back writes that have no record, in case the caller commits them all the same. */
    private static Obstacle undo(List<Hold> holds, Ending ending, Obstacle reason) {
        IdempotencyStore store = holds.get(0).store();
        holds.get(0).transaction().operationFailed();
        try {
            StoreCalls.despiteInterrupt(
                    () -> store.failAll(holds.stream().map(Hold::owner).toList()));
        } catch (RuntimeException e) {
            reason.addSuppressed(e);
        }
        holds.forEach(hold -> hold.end(ending));
        return reason;
    }
}
