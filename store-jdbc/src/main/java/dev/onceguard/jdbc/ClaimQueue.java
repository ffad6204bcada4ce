package dev.onceguard.jdbc;

import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.RecordId;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Lets one claim per id at a time write. A write waits for any open transaction on its key and holds a connection
 * meanwhile, so the duplicates of one key could otherwise take the whole pool. They only read, which never waits, and
 * then queue here without a connection.
 */
final class ClaimQueue {

    private final SqlStore store;

    /** Each ends with whether its claim gave up waiting for a lock. */
    private final Map<RecordId, CompletableFuture<Boolean>> turns = new ConcurrentHashMap<>();

    ClaimQueue(SqlStore store) {
        this.store = store;
    }

    ClaimResult claim(Claim claim) {
        CompletableFuture<Boolean> turn = new CompletableFuture<>();
        while (true) {
            CompletableFuture<Boolean> ahead = turns.putIfAbsent(claim.id(), turn);
            if (ahead == null) {
                return take(turn, claim);
            }
            Optional<ClaimResult> settled = store.withRecords(records -> records.answerByReading(claim));
            if (settled.isPresent()) {
                return settled.get();
            }
            // Otherwise the last in line would sit out a lock timeout for each claim before it.
            if (ahead.join()) {
                return Records.BUSY;
            }
        }
    }

    @SuppressWarnings("ReferenceEquality") // A running lease can have the same time left as BUSY.
    private ClaimResult take(CompletableFuture<Boolean> turn, Claim claim) {
        boolean gaveUp = false;
        try {
            ClaimResult result =
                    store.withRecords(records -> records.claim(List.of(claim))).get(0);
            gaveUp = result == Records.BUSY;
            return result;
        } finally {
            turns.remove(claim.id());
            turn.complete(gaveUp);
        }
    }
}
