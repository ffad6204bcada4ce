package dev.onceguard.systemtests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.onceguard.CommitMarks;
import dev.onceguard.IdempotencyEvent;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyRecord;
import dev.onceguard.IdempotencyRecord.Writes;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ReservationLostException;
import dev.onceguard.ResultCodec;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.cache.KeyLock;
import dev.onceguard.cache.LockedCacheStore;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.redis.RedisIdempotencyStore;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.IdempotencyStore.Backlog;
import dev.onceguard.store.IdempotencyStore.Stage;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import dev.onceguard.testservers.Valkey;
import dev.onceguard.testservers.ValkeyCluster;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.RedisClusterClient;

/** What an operator sees and does through a guard, on every store. */
class OnCallTest {

    private static final IdempotencyScope SCOPE = IdempotencyScope.of("client:42", "pay");
    private static final PayloadFingerprint PAYLOAD = PayloadFingerprint.of("amount=10");
    private static final ResultCodec<String> TEXT = ResultCodec.string();

    private final Deque<AutoCloseable> resources = new ArrayDeque<>();
    private final List<IdempotencyEvent> events = new CopyOnWriteArrayList<>();
    private IdempotencyGuard guard;

    @AfterEach
    void close() throws Exception {
        while (!resources.isEmpty()) {
            resources.pop().close();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"MYSQL_9", "MARIADB", "POSTGRES", "H2", "valkey", "cluster", "caffeine", "cache"})
    void anOperatorTellsHowFarEachPaymentGotAndClosesThoseThatAreStuck(String store) {
        guard = IdempotencyGuard.builder(open(store)).listener(events::add).build();
        IdempotencyGuard unrenewed = guard.toBuilder()
                .lease(Duration.ofMillis(200))
                .maxRunTime(Duration.ZERO)
                .build();

        guard.run(SCOPE, key("done"), PAYLOAD, TEXT, reservation -> reservation.step("charge", TEXT, key -> "ch_1"));
        guard.fail(begin(guard, "declined"));
        Reservation charged = begin(guard, "charged");
        String sentKey = charged.step("charge", TEXT, key -> key);
        guard.fail(charged);
        try (Reservation ordered = begin(guard, "ordered")) {
            var unused = CommitMarks.of(ordered).mark("", "Orders.save", null);
        }
        try (Reservation markedBeside = begin(guard, "beside")) {
            var unused = CommitMarks.of(markedBeside).markByName("", "Orders.save", null);
        }
        Reservation paused = begin(unrenewed, "paused");
        try (Reservation running = begin(guard, "running")) {
            await().until(() -> guard.store().backlog().count(Stage.STALLED) == 1);

            IdempotencyRecord done = guard.findById(events.get(0).id()).orElseThrow();
            assertThat(done.key()).isEqualTo(key("done"));
            assertThat(done.writes()).isEqualTo(Writes.ANSWERED);
            assertThat(done.decodeResult(TEXT)).isEqualTo("ch_1");
            assertShown("declined", Map.of(), Writes.NONE_RECORDED);
            assertShown("charged", Map.of("charge", sentKey), Writes.NONE_RECORDED);
            assertShown("ordered", Map.of(), Writes.SOME);
            assertShown("beside", Map.of(), Writes.SOME);
            Backlog backlog = guard.backlog();
            assertThat(Stream.of(Stage.RUNNING, Stage.STALLED, Stage.HALF_DONE, Stage.FAILED)
                            .map(backlog::count))
                    .containsExactly(1L, 1L, 2L, 2L);

            assertThatThrownBy(() -> guard.resolve(SCOPE, key("running"), TEXT, "too soon"))
                    .isInstanceOf(OperationInProgressException.class);
            assertThat(guard.complete(running, TEXT, "its own")).isTrue();
        }
        assertThatIllegalStateException().isThrownBy(() -> guard.resolve(SCOPE, key("done"), TEXT, "too late"));
        for (String stuck : List.of("declined", "charged", "ordered", "beside", "paused")) {
            guard.resolve(SCOPE, key(stuck), TEXT, "by hand");
        }

        assertThatThrownBy(() -> unrenewed.complete(paused, TEXT, "woke up"))
                .isInstanceOf(ReservationLostException.class);
        assertThat(Stream.of("done", "running", "declined", "charged", "ordered", "paused")
                        .map(key -> guard.run(SCOPE, key(key), PAYLOAD, TEXT, reservation -> "again")
                                .value()))
                .containsExactly("ch_1", "its own", "by hand", "by hand", "by hand", "by hand");
        assertThat(guard.unfinished(Duration.ZERO, 10)).isEmpty();
    }

    private void assertShown(String key, Map<String, String> steps, Writes writes) {
        IdempotencyRecord listed = guard.unfinished(Duration.ZERO, 10).stream()
                .filter(record -> record.key().equals(key(key)))
                .findFirst()
                .orElseThrow();

        assertThat(List.of(listed, guard.findById(listed.id()).orElseThrow())).allSatisfy(record -> {
            assertThat(record.steps()).isEqualTo(steps);
            assertThat(record.writes()).isEqualTo(writes);
            assertThatIllegalStateException().isThrownBy(() -> record.decodeResult(TEXT));
        });
    }

    private IdempotencyStore open(String store) {
        return switch (store) {
            case "caffeine" -> CaffeineIdempotencyStore.create();
            case "cache" -> LockedCacheStore.create(new MapPool(new ConcurrentHashMap<>()), KeyLock.inProcess());
            case "valkey" ->
                RedisIdempotencyStore.create(
                        kept(RedisClient.create(at(kept(Valkey.start()).address()))));
            case "cluster" ->
                RedisIdempotencyStore.create(kept(RedisClusterClient.create(
                        Set.of(at(kept(ValkeyCluster.start(3, 0)).addresses().get(0))))));
            default -> {
                TestDatabase database = kept(Database.valueOf(store).create());
                JdbcIdempotencyStore sql = JdbcIdempotencyStore.create(database.pool());
                sql.migrate();
                yield sql;
            }
        };
    }

    private <T extends AutoCloseable> T kept(T resource) {
        resources.push(resource);
        return resource;
    }

    private static HostAndPort at(InetSocketAddress address) {
        return new HostAndPort(address.getAddress().getHostAddress(), address.getPort());
    }

    private static IdempotencyKey key(String text) {
        return IdempotencyKey.of(text);
    }

    private static Reservation begin(IdempotencyGuard guard, String key) {
        return ((Outcome.Started) guard.begin(SCOPE, key(key), PAYLOAD)).reservation();
    }
}
