package dev.onceguard.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.testservers.Valkey;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.UnifiedJedis;

/** The set-ups that the manual shows. */
class SetUpTest {

    @Test
    void storesWithAndWithoutWaitingShareTheirRecords() {
        try (Valkey server = Valkey.start()) {
            String host = server.address().getHostString();
            int port = server.address().getPort();
            UnifiedJedis jedis = RedisClient.create(host, port); // or a RedisClusterClient or RedisSentinelClient
            IdempotencyGuard guard = IdempotencyGuard.of(RedisIdempotencyStore.create(jedis));
            IdempotencyStore store = RedisIdempotencyStore.builder(jedis)
                    .waitForReplicas(1, Duration.ofMillis(500))
                    .build();
            try (jedis) {
                guard.run(
                        IdempotencyScope.of("shop"),
                        IdempotencyKey.of("k1"),
                        PayloadFingerprint.none(),
                        ResultCodec.string(),
                        r -> "first");

                assertThat(Fixtures.run(store, "k1", r -> "second").value()).isEqualTo("first");
            }
        }
    }
}
