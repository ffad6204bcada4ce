package dev.onceguard.cache;

import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.testkit.IdempotencyStoreContract;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.atomic.AtomicReference;

class CaffeineContractTest extends IdempotencyStoreContract {

    private final AtomicReference<Instant> now = new AtomicReference<>(Instant.parse("2030-01-01T00:00:00Z"));

    @Override
    protected IdempotencyStore createStore() {
        return CaffeineIdempotencyStore.builder().clock(now::get).build();
    }

    @Override
    protected void letTimePass(Duration span) {
        now.updateAndGet(instant -> instant.plus(span));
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
