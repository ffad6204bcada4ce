package dev.onceguard.jdbc;

import dev.onceguard.jdbc.internal.record.Claiming;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.RecordId;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * Lets one joined claim per id wait for another transaction. Each holds its caller's connection while it waits, so the
 * duplicates of one slow call could otherwise take the whole pool.
 */
final class JoinedClaimQueue {

    /** Long enough for an ordinary transaction to end, so that its duplicates still get its answer. */
    private static final long PATIENCE = TimeUnit.MILLISECONDS.toNanos(500);

    private record Turn(long began, CountDownLatch ended) {}

    private final Map<RecordId, Turn> turns = new ConcurrentHashMap<>();

    /** {@code read} has the answer of a claim that needs no write, such as a replay, and waits for no lock. */
    ClaimResult inTurn(RecordId id, Supplier<ClaimResult> claim, Supplier<Optional<ClaimResult>> read) {
        while (true) {
            Turn own = new Turn(System.nanoTime(), new CountDownLatch(1));
            Turn ahead = turns.putIfAbsent(id, own);
            if (ahead == null) {
                try {
                    return claim.get();
                } finally {
                    turns.remove(id);
                    own.ended().countDown();
                }
            }
            if (!endsSoon(ahead)) {
                return read.get().orElse(Claiming.BUSY);
            }
        }
    }

    /** Counted from when the turn began, so that a latecomer does not wait at all. */
    private static boolean endsSoon(Turn turn) {
        try {
            return turn.ended().await(turn.began() + PATIENCE - System.nanoTime(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }
}
