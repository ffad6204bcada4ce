package dev.onceguard.redis;

import static dev.onceguard.redis.Fixtures.RESULT;
import static dev.onceguard.redis.Fixtures.adminOf;
import static dev.onceguard.redis.Fixtures.clientOf;
import static dev.onceguard.redis.Fixtures.keyOf;
import static dev.onceguard.redis.Fixtures.newClaim;
import static dev.onceguard.redis.Fixtures.rivalOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.store.Claim;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.testservers.RedisProgram;
import dev.onceguard.testservers.Valkey;
import java.util.List;
import java.util.function.BiConsumer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.RedisClient;

class DamagedRecordTest {

    private static final List<BiConsumer<Jedis, String>> DAMAGES = List.of(
            (admin, key) -> admin.hset(key, "format", "2"),
            (admin, key) -> admin.hdel(key, "format"),
            (admin, key) -> admin.hset(key, "expiresAt", "soon"),
            (admin, key) -> admin.hset(key, "token", "short"),
            (admin, key) -> admin.hset(key, "attempt", "0"),
            (admin, key) -> admin.hdel(key, "scope"),
            (admin, key) -> admin.hdel(key, "key"),
            (admin, key) -> admin.set(key, "text"));

    @ParameterizedTest
    @EnumSource
    void aRecordThatCannotBeReadIsAnErrorThatNamesItsKeyAndStays(RedisProgram program) {
        try (Valkey server = Valkey.start(program);
                RedisClient client = clientOf(server);
                Jedis admin = adminOf(server)) {
            IdempotencyStore store = RedisIdempotencyStore.create(client);
            for (BiConsumer<Jedis, String> damage : DAMAGES) {
                Claim claim = newClaim();
                store.claim(claim);
                damage.accept(admin, keyOf(claim));
                byte[] before = admin.dump(keyOf(claim));

                assertNames(claim, () -> store.claim(rivalOf(claim)));
                assertNames(claim, () -> store.claimAll(List.of(newClaim(), rivalOf(claim))));
                assertNames(claim, () -> store.find(claim.id()));
                assertNames(claim, () -> store.complete(claim.owner(), RESULT));
                assertNames(claim, () -> store.eraseResults(claim.scope(), RESULT));
                assertThat(admin.dump(keyOf(claim))).isEqualTo(before);
                admin.flushAll();
            }

            Claim completed = newClaim();
            store.claim(completed);
            store.complete(completed.owner(), RESULT);
            admin.hdel(keyOf(completed), "result");
            assertNames(completed, () -> store.claim(rivalOf(completed)));
            assertNames(completed, () -> store.find(completed.id()));
        }
    }

    private static void assertNames(Claim claim, Runnable use) {
        assertThatThrownBy(use::run).hasMessageContaining(keyOf(claim) + " is not a record of format 1");
    }
}
