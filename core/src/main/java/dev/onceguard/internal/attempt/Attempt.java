package dev.onceguard.internal.attempt;

import dev.onceguard.store.Ownership;
import java.util.List;
import java.util.function.Function;

/**
 * The state of a {@link Hold}, which decides what its end does. The claim chooses one of the first two.
 *
 * <pre>
 * State        The record                  complete                     fail
 * Joined       is in the caller's          writes in that transaction   goes back to the claim's savepoint
 *              transaction
 * Leased       is committed, and renewed   records now, or later if     frees the key
 *                                          the store fails
 * CommitBound  waits with a result for a   refused                      nothing: a rollback frees the key
 *              commit that it cannot join
 * HandedOver   has its result in a         refused; run() confirms it   frees the key if that transaction
 *              transaction, by completeIn                               rolled back
 * Ended        is out of our hands         refused                      nothing
 *
 * Leased -&gt; CommitBound when it completes in a transaction, and -&gt; HandedOver by completeIn. Each -&gt; Ended.
 * </pre>
 *
 * <p>A hold moves on before the store is called, and never back. So once an operation has succeeded, nothing can fail its record,
 * whatever the store then does. Only a transaction that has its writes can, by rolling back.
 */
sealed interface Attempt permits Joined, Leased, CommitBound, HandedOver, Attempt.Ended {

    enum Ended implements Attempt {
        SUCCEEDED,
        FAILED
    }

    /** Whether the operation may still store steps and a result. */
    default boolean isRunning() {
        return false;
    }

    /** The holds are all in this state, and of one store. */
    default List<Ending> complete(List<Hold> holds, List<byte[]> results) {
        throw Hold.alreadyEnded();
    }

    /** It passes over holds that are in another state. {@code owner} gives the spans that each failure is written with. */
    default void fail(List<Hold> holds, Function<Hold, Ownership> owner) {}
}
