package dev.onceguard.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.testkit.IdempotencyStoreContract;
import dev.onceguard.testservers.Valkey;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.UnifiedJedis;

/** The contract on real servers, where time passes by moving the stored instants back. */
abstract class RedisContract extends IdempotencyStoreContract {

    /** Leaves the keys' own expiry alone, so that the scripts also meet expired records that are not yet dropped. */
    private static final String SHIFT = """
            for _, key in ipairs(redis.call('KEYS', '*')) do
              for _, field in ipairs({'startedAt', 'leaseEndsAt', 'expiresAt'}) do
                redis.call('HINCRBY', key, field, ARGV[1])
              end
            end
            """;

    abstract List<Valkey> primaries();

    abstract UnifiedJedis client();

    String scriptHeader() {
        return "";
    }

    /** The contract lets a store keep it to itself. */
    @Test
    void aRunsAgeIsTold() {
        IdempotencyGuard guard = IdempotencyGuard.builder(createStore())
                .lease(Duration.ofDays(1))
                .build();
        Supplier<Outcome> claim =
                () -> guard.begin(IdempotencyScope.of("ann"), IdempotencyKey.of("k"), PayloadFingerprint.none());
        Outcome.Started first = (Outcome.Started) claim.get();
        letTimePass(tick());

        assertThat(((Outcome.InProgress) claim.get()).age()).isBetween(tick(), tick().multipliedBy(2));
        first.reservation().close();
    }

    @Override
    protected IdempotencyStore createStore() {
        primaries().forEach(primary -> primary.ask(Jedis::flushAll));
        return RedisIdempotencyStore.create(client());
    }

    @Override
    protected void letTimePass(Duration span) {
        primaries()
                .forEach(primary ->
                        primary.ask(admin -> admin.eval(scriptHeader() + SHIFT, 0, Long.toString(-span.toMillis()))));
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
