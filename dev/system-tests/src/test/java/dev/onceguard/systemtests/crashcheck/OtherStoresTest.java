package dev.onceguard.systemtests.crashcheck;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.redis.RedisIdempotencyStore;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.testkit.CrashCheck;
import dev.onceguard.testservers.Valkey;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.RedisClient;

/** The check ends leases, and removes its records, on stores that have no table to change. */
class OtherStoresTest {

    private final Outside outside = new Outside();

    @Test
    void inMemory() {
        assertOnlyTheDownstreamKeyPasses(CaffeineIdempotencyStore.create());
    }

    @Test
    void onValkey() {
        try (Valkey valkey = Valkey.start();
                RedisClient client = RedisClient.create(
                        valkey.address().getHostString(), valkey.address().getPort())) {
            assertOnlyTheDownstreamKeyPasses(RedisIdempotencyStore.create(client));
        }
    }

    private void assertOnlyTheDownstreamKeyPasses(IdempotencyStore store) {
        assertThat(check(store, false).toString()).startsWith("All 23 schedules pass");
        assertThat(check(store, true).toString())
                .contains("The lease runs out", "takes the key over", "The state is [900, 0]");
    }

    private CrashCheck.Report check(IdempotencyStore store, boolean freshKey) {
        return CrashCheck.builder()
                .setUp(outside::clear)
                .call(node -> Till.run(
                        node.guard(IdempotencyGuard.of(store)),
                        reservation -> node.service(Outside.Provider.class, outside.provider)
                                .charge(
                                        freshKey ? UUID.randomUUID().toString() : reservation.downstreamKey("charge"),
                                        450)))
                .observe(outside::effects)
                .build()
                .run();
    }
}
