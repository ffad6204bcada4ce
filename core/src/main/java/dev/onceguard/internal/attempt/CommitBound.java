package dev.onceguard.internal.attempt;

import static java.lang.System.Logger.Level.WARNING;

import dev.onceguard.internal.Log;
import dev.onceguard.internal.concurrent.EventLoops;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** The operation has succeeded in a transaction that the store has not joined. The lease goes on until that ends. */
enum CommitBound implements Attempt {
    WAITING;

    /** Returns how each will end if its transaction commits, or how it has ended. */
    static List<Ending> bind(List<Hold> holds, List<byte[]> results) {
        if (holds.stream().anyMatch(Hold::isLost)) {
            // Its writes must roll back, and take those of the others with them.
            throw Hold.failing(holds, Obstacle.lost());
        }
        return IntStream.range(0, holds.size())
                .mapToObj(i -> bind(holds.get(i), results.get(i)))
                .toList();
    }

    private static Ending bind(Hold hold, byte[] result) {
        CompletableFuture<Boolean> commit = hold.transaction().commit();
        if (commit == null) {
            return Leased.RUNNING.complete(List.of(hold), List.of(result)).get(0);
        }
        hold.mustMove(Leased.RUNNING, WAITING);
        hold.transaction().shareUntilCommit(hold.owner().id(), result);
        var unused = commit.thenAccept(committed -> EventLoops.runOffLoop(() -> end(hold, committed, result)));
        return commit.getNow(true) ? StoreCalls.endingOf(result) : Ending.FAILED;
    }

    /** The caller has its value by now, so trouble can only be logged. */
    private static void end(Hold hold, boolean committed, byte[] result) {
        hold.mustMove(WAITING, committed ? Ended.SUCCEEDED : Ended.FAILED);
        try {
            if (!committed) {
                StoreCalls.fail(List.of(hold), Hold::owner, Leased.NOT_FAILED);
            } else if (Leased.record(List.of(hold), List.of(result)).contains(Ending.LOST)) {
                throw Obstacle.lost();
            }
        } catch (Obstacle e) {
            Log.write(WARNING, "The end of the transaction of " + hold + " was not recorded", e);
        }
    }
}
