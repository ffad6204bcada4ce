package dev.onceguard.testkit;

import dev.onceguard.store.IdempotencyStore;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.atomic.AtomicReference;

class MapStoreTest extends IdempotencyStoreContract {

    final AtomicReference<Instant> now = new AtomicReference<>(Instant.EPOCH);

    @Override
    protected IdempotencyStore createStore() {
        return new MapStore(now::get);
    }

    @Override
    protected void letTimePass(Duration span) {
        now.updateAndGet(instant -> instant.plus(span));
    }

    @Override
    protected Duration tick() {
        return Duration.ofHours(1);
    }
}
