package dev.onceguard.redis;

import static dev.onceguard.redis.Fixtures.RESULT;
import static dev.onceguard.redis.Fixtures.adminOf;
import static dev.onceguard.redis.Fixtures.clientOf;
import static dev.onceguard.redis.Fixtures.keyOf;
import static dev.onceguard.redis.Fixtures.newClaim;
import static dev.onceguard.redis.Fixtures.rivalOf;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.store.Claim;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.testservers.RedisProgram;
import dev.onceguard.testservers.Valkey;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.RedisClient;

class DamagedRecordTest {

    private static final List<BiConsumer<Jedis, String>> HASH_DAMAGES = List.of(
            (admin, key) -> admin.hset(key, "format", "2"),
            (admin, key) -> admin.hdel(key, "format"),
            (admin, key) -> admin.hset(key, "expiresAt", "soon"),
            (admin, key) -> admin.hset(key, "token", "short"),
            (admin, key) -> admin.hset(key, "attempt", "0"),
            (admin, key) -> admin.hdel(key, "scope"),
            (admin, key) -> admin.hdel(key, "key"),
            (admin, key) -> admin.hset(key, "state", "IDLE"));

    private static final List<BiConsumer<Jedis, String>> STRING_DAMAGES = List.of(
            (admin, key) -> admin.setrange(key, 0, "3"),
            (admin, key) -> admin.setrange(key, 1, "?"),
            (admin, key) -> admin.setrange(key, 1, "C"), // Completed, without a result
            (admin, key) -> admin.setrange(key, 10, "\0\0\0\0"), // The attempt
            (admin, key) -> admin.setrange(key, 30, "soon"), // The expiry
            (admin, key) -> admin.setrange(key, 30, "\0"),
            (admin, key) -> admin.append(key, "more"),
            DamagedRecordTest::cutLastByte,
            (admin, key) -> admin.set(key, ""),
            (admin, key) -> admin.set(key, "text"),
            (admin, key) -> {
                admin.del(key);
                admin.lpush(key, "text");
            });

    @ParameterizedTest
    @EnumSource
    void aRecordThatCannotBeReadIsAnErrorThatNamesItsKeyAndStays(RedisProgram program) {
        try (Valkey server = Valkey.start(program);
                RedisClient client = clientOf(server);
                Jedis admin = adminOf(server)) {
            IdempotencyStore store = RedisIdempotencyStore.create(client);
            for (BiConsumer<Jedis, String> damage : STRING_DAMAGES) {
                Claim claim = newClaim();
                store.claim(claim);
                damage.accept(admin, keyOf(claim));
                assertRefusedAndKept(store, admin, claim);
            }
            for (BiConsumer<Jedis, String> damage : HASH_DAMAGES) {
                Claim claim = newClaim();
                writeHash(admin, claim);
                assertThat(store.find(claim.id())).isPresent();
                damage.accept(admin, keyOf(claim));
                assertRefusedAndKept(store, admin, claim);
            }
            for (byte[] result : List.of(RESULT, new byte[5000])) {
                Claim completed = newClaim();
                store.claim(completed);
                store.complete(completed.owner(), result);
                cutLastByte(admin, keyOf(completed));
                assertRefusedAndKept(store, admin, completed);
            }

            Claim withoutResult = newClaim();
            writeHash(admin, withoutResult);
            admin.hset(keyOf(withoutResult), "state", "COMPLETED");
            assertNames(withoutResult, () -> store.claim(rivalOf(withoutResult)));
            assertNames(withoutResult, () -> store.find(withoutResult.id()));
        }
    }

    private static void assertRefusedAndKept(IdempotencyStore store, Jedis admin, Claim claim) {
        byte[] before = admin.dump(keyOf(claim));

        assertNames(claim, () -> store.claim(rivalOf(claim)));
        assertNames(claim, () -> store.claimAll(List.of(newClaim(), rivalOf(claim))));
        assertNames(claim, () -> store.find(claim.id()));
        assertNames(claim, () -> store.complete(claim.owner(), RESULT));
        assertNames(claim, () -> store.eraseResults(claim.scope(), RESULT));
        assertThat(admin.dump(keyOf(claim))).isEqualTo(before);
        admin.flushAll();
    }

    private static void cutLastByte(Jedis admin, String key) {
        byte[] raw = key.getBytes(UTF_8);
        admin.set(raw, admin.getrange(raw, 0, -2));
    }

    private static void writeHash(Jedis admin, Claim claim) {
        String later = "7258118400000";
        admin.hset(
                keyOf(claim),
                Map.of(
                        "format", "1",
                        "state", "IN_PROGRESS",
                        "scope", new String(claim.scope(), UTF_8),
                        "key", "k",
                        "fingerprint", new String(claim.fingerprint(), UTF_8),
                        "token", "12345678",
                        "attempt", "1",
                        "startedAt", "1767225600000",
                        "leaseEndsAt", later,
                        "expiresAt", later));
    }

    private static void assertNames(Claim claim, Runnable use) {
        assertThatThrownBy(use::run).hasMessageContaining(keyOf(claim) + " is not a record of format 1 or 2");
    }
}
