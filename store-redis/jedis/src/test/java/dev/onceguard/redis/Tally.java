package dev.onceguard.redis;

import static dev.onceguard.redis.Fixtures.run;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.store.IdempotencyStore;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.IntStream;

/** Calls keys as a client with retries does, and counts how often each one's operation runs. */
final class Tally {

    private final Map<String, Integer> runs = new HashMap<>();

    /** Returns false if the store refused. */
    boolean call(IdempotencyStore store, String key) {
        try {
            run(store, key, reservation -> "run " + runs.merge(key, 1, Integer::sum));
            return true;
        } catch (StoreUnavailableException refused) {
            return false;
        }
    }

    /** Calls the keys from 0 to {@code count - 1}, and returns how many were answered. */
    long callEach(IdempotencyStore store, int count) {
        return IntStream.range(0, count)
                .filter(key -> call(store, "key-" + key))
                .count();
    }

    long keysThatRanTwice() {
        return runs.values().stream().filter(count -> count > 1).count();
    }
}
