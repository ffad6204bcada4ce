package dev.onceguard.cache;

import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.testkit.IdempotencyStoreContract;
import java.time.Duration;
import java.time.Instant;

/** The contract for a locked store, on a clock that the test moves. */
abstract class LockedStoreContract extends IdempotencyStoreContract {

    private volatile Instant now = Instant.parse("2026-01-01T00:00:00.123456789Z");

    abstract LockedCacheStore.Builder emptyStore();

    @Override
    protected IdempotencyStore createStore() {
        return emptyStore().clock(() -> now).build();
    }

    @Override
    protected void letTimePass(Duration span) {
        now = now.plus(span);
    }

    @Override
    protected Duration tick() {
        return Duration.ofHours(1);
    }

    @Override
    protected boolean expiresByItself() {
        return true;
    }
}
