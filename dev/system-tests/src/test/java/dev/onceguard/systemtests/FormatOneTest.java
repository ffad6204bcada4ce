package dev.onceguard.systemtests;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyRecord;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.StoredResponse;
import dev.onceguard.cache.KeyLock;
import dev.onceguard.cache.LockedCacheStore;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.redis.RedisIdempotencyStore;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.RecordState;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import dev.onceguard.testservers.Valkey;
import java.io.IOException;
import java.io.InputStream;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import redis.clients.jedis.RedisClient;

/** Opens what format 1 stored. The fixtures never change: a later format has to read them, or migrate them. */
class FormatOneTest {

    private static final IdempotencyScope SCOPE = IdempotencyScope.of("client:42", "reçu");

    @ParameterizedTest
    @CsvSource({"MYSQL_9, mysql", "MARIADB, mariadb", "POSTGRES, postgresql", "H2, h2"})
    void sql(Database server, String fixture) throws IOException {
        try (TestDatabase database = server.create()) {
            DataSource pool = database.pool();
            Stream.of(read(fixture + ".sql").split(";", 0))
                    .filter(sql -> !sql.isBlank())
                    .forEach(database::execute);
            JdbcIdempotencyStore store = JdbcIdempotencyStore.create(pool);
            store.migrate();

            assertOpens(store);
        }
    }

    /** A line is a key, and then its fields as {@code name=hex}. */
    @Test
    void redis() throws IOException {
        try (Valkey server = Valkey.start();
                RedisClient jedis =
                        RedisClient.create("127.0.0.1", server.address().getPort())) {
            read("redis.txt").lines().map(line -> line.split("[ =]", -1)).forEach(words -> {
                for (int i = 1; i < words.length; i += 2) {
                    jedis.hset(
                            words[0].getBytes(UTF_8),
                            words[i].getBytes(UTF_8),
                            HexFormat.of().parseHex(words[i + 1]));
                }
            });

            assertOpens(RedisIdempotencyStore.create(jedis));
        }
    }

    /** The same records as strings, which only Redis has. A line is a key and its value in hex. */
    @Test
    void redisInFormatTwo() throws IOException {
        try (Valkey server = Valkey.start();
                RedisClient jedis =
                        RedisClient.create("127.0.0.1", server.address().getPort())) {
            read(2, "redis.txt")
                    .lines()
                    .map(line -> line.split(" ", -1))
                    .forEach(words ->
                            jedis.set(words[0].getBytes(UTF_8), HexFormat.of().parseHex(words[1])));

            assertOpens(RedisIdempotencyStore.create(jedis));
        }
    }

    /** A line is a key and its value in hex. */
    @Test
    void cache() throws IOException {
        Map<String, byte[]> entries = read("cache.txt")
                .lines()
                .map(line -> line.split(" ", -1))
                .collect(Collectors.toMap(
                        words -> words[0], words -> HexFormat.of().parseHex(words[1])));

        assertOpens(LockedCacheStore.create(new MapPool(entries), KeyLock.inProcess()));
    }

    private static void assertOpens(IdempotencyStore store) {
        IdempotencyGuard guard = IdempotencyGuard.of(store);
        IdempotencyRecord record = guard.find(SCOPE, IdempotencyKey.of("value")).orElseThrow();
        assertThat(List.of(
                        record.scope(),
                        record.key().value(),
                        record.state(),
                        record.attempt(),
                        record.startedAt(),
                        record.expiresAt()))
                .containsExactly(
                        SCOPE,
                        "value",
                        RecordState.COMPLETED,
                        2,
                        Instant.parse("2026-01-01T00:00:00Z"),
                        Instant.parse("2200-01-01T00:00:00Z"));
        assertThat(retry(guard, "value")).isEqualTo("paid €10");
        assertThat(retry(guard, "null")).isNull();
        assertThat(retry(guard, "failed")).isEqualTo("attempt 3, charge ch_1");
        assertThat(retry(guard, "expired")).isEqualTo("attempt 1, charge new");
        assertThatThrownBy(() -> retry(guard, "unavailable")).isInstanceOf(ResultUnavailableException.class);
        assertThatThrownBy(() -> retry(guard, "running")).isInstanceOf(OperationInProgressException.class);
        assertThat(guard.begin(SCOPE, IdempotencyKey.of("value"), PayloadFingerprint.none()))
                .isInstanceOf(Outcome.Mismatch.class);

        StoredResponse response = ((Outcome.Replay)
                        guard.begin(SCOPE, IdempotencyKey.of("response"), PayloadFingerprint.of("amount=10")))
                .value(ResultCodec.response());
        assertThat(List.of(response.status(), response.headers().get("Location"), new String(response.body(), UTF_8)))
                .containsExactly(201, List.of("/7"), "ok");
    }

    private static String retry(IdempotencyGuard guard, String key) {
        return guard.run(
                        SCOPE,
                        IdempotencyKey.of(key),
                        PayloadFingerprint.of("amount=10"),
                        ResultCodec.string(),
                        reservation -> "attempt " + reservation.attempt() + ", charge "
                                + reservation.step("charge", ResultCodec.string(), downstreamKey -> "new"))
                .value();
    }

    private static String read(String name) throws IOException {
        return read(1, name);
    }

    private static String read(int format, String name) throws IOException {
        try (InputStream fixture = FormatOneTest.class.getResourceAsStream("/format-" + format + "/" + name)) {
            return new String(fixture.readAllBytes(), UTF_8);
        }
    }
}
