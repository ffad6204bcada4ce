package dev.onceguard.lettuce;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.testservers.Valkey;
import io.lettuce.core.RedisClient;
import org.junit.jupiter.api.Test;

/** The set-up that the manual shows. */
class SetUpTest {

    @Test
    void theRecordsGoToTheDatabaseThatTheUriNames() {
        try (Valkey server = Valkey.start()) {
            String uri = "redis://127.0.0.1:" + server.address().getPort() + "/3";
            RedisClient lettuce = RedisClient.create(uri); // a server's or Sentinel's, or use a RedisClusterClient
            IdempotencyGuard guard = IdempotencyGuard.of(LettuceIdempotencyStore.create(lettuce));
            try (lettuce) {
                pay(guard, "first");

                assertThat(pay(guard, "second")).isEqualTo("first");
                assertThat(server.<String>ask(admin -> admin.info("keyspace"))).contains("db3:keys=1");
            }
        }
    }

    private static String pay(IdempotencyGuard guard, String receipt) {
        return guard.run(
                        IdempotencyScope.of("shop"),
                        IdempotencyKey.of("k1"),
                        PayloadFingerprint.none(),
                        ResultCodec.string(),
                        reservation -> receipt)
                .value();
    }
}
