package dev.onceguard.internal.attempt;

import static java.lang.System.Logger.Level.WARNING;

import dev.onceguard.internal.Log;
import dev.onceguard.store.Ownership;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;

/** The record is committed, and the runtime renews it until the store has its result. */
enum Leased implements Attempt {
    RUNNING;

    static final String NOT_FAILED = "The attempt's failure was not recorded, so a retry waits for its lease";

    @Override
    public boolean isRunning() {
        return true;
    }

    @Override
    public List<Ending> complete(List<Hold> holds, List<byte[]> results) {
        for (Hold hold : holds) {
            if (hold.transaction().commit() != null) {
                return CommitBound.bind(holds, results);
            }
        }
        holds.forEach(hold -> hold.mustMove(this, Ended.SUCCEEDED));
        return record(holds, results);
    }

    @Override
    public void fail(List<Hold> holds, Function<Hold, Ownership> owner) {
        StoreCalls.failRunning(this, holds, owner, NOT_FAILED);
    }

    static List<Ending> record(List<Hold> holds, List<byte[]> results) {
        List<Ending> endings;
        try {
            endings = StoreCalls.complete(holds.get(0).store(), holds, results);
        } catch (Throwable e) {
            for (int i = 0; i < holds.size(); i++) {
                holds.get(i).recordLater(results.get(i));
            }
            String which = holds.size() == 1 ? "The operation of " + holds.get(0) : holds.size() + " operations";
            Log.write(
                    WARNING,
                    which + " succeeded, but the store failed to record " + (holds.size() == 1 ? "it" : "them"),
                    e);
            return Collections.nCopies(holds.size(), Ending.UNRECORDED);
        }
        return Hold.end(holds, endings);
    }
}
