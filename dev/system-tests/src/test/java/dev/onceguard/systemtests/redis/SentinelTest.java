package dev.onceguard.systemtests.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.redis.internal.store.StoreBuilder;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.testservers.RedisProgram;
import dev.onceguard.testservers.Sentinel;
import dev.onceguard.testservers.Valkey;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.args.ClientPauseMode;

/** Failovers by a real Sentinel, which every client goes through at once. */
class SentinelTest {

    private static final int KEYS_BEFORE = 50;
    private static final int KEYS = KEYS_BEFORE + 2;

    @AutoClose
    private final Valkey primary = Valkey.start(RedisProgram.REDIS_8);

    @AutoClose
    private final Valkey replica = Valkey.replicaOf(primary);

    @AutoClose
    private final Sentinel sentinel = Sentinel.watching(primary);

    @AutoClose
    private final Clients clients = new Clients(Endpoint.of(sentinel));

    private final List<Shop> shops = shops("default", defaults -> {});

    @Test
    void aFailoverToALaggingReplicaRunsKeysAgainOnlyWhereThatIsAccepted() {
        List<Shop> accepting = shops("accepting", StoreBuilder::acceptRerunsAfterFailover);
        assertThat(shops).allMatch(shop -> shop.callEach(KEYS_BEFORE) == KEYS_BEFORE);
        // Not SIGSTOP: the kernel would keep the primary's writes and hand them over later.
        replica.ask(admin -> admin.clientPause(Duration.ofMinutes(5).toMillis(), ClientPauseMode.WRITE));
        accepting.forEach(shop -> shop.callEach(KEYS));
        shops.parallelStream().forEach(shop -> shop.callEach(KEYS));

        primary.kill();
        replica.await("the link to drop", admin -> !admin.info("replication").contains("master_link_status:up"));
        replica.ask(Jedis::clientUnpause);
        sentinel.loseDeadPrimarySoon();
        sentinel.awaitPrimary(replica);
        shops.forEach(shop -> eventually(() -> shop.call("after", shop.store)));

        assertThat(shops).allMatch(shop -> shop.callEach(KEYS) == KEYS).noneMatch(Shop::ranAKeyTwice);
        accepting.forEach(shop -> shop.callEach(KEYS));
        assertThat(accepting).allMatch(Shop::ranAKeyTwice);
    }

    /** A client goes on using the old primary for a while after its replica has been promoted. */
    @Test
    void aFailoverThatLeavesTheOldPrimaryUpRunsNoKeyTwice() {
        assertThat(shops).allMatch(shop -> shop.callEach(KEYS_BEFORE) == KEYS_BEFORE);
        try (Clients behind = new Clients(Endpoint.of(primary))) {
            sentinel.failOver();
            primary.await("no replica", admin -> admin.info("replication").contains("connected_slaves:0"));
            shops.forEach(shop -> shop.callEach(KEYS, behind.of(shop.library).store()));
        }
        sentinel.awaitPrimary(replica);

        shops.forEach(shop -> eventually(() -> shop.callEach(KEYS) == KEYS));
        assertThat(shops).noneMatch(Shop::ranAKeyTwice);
    }

    private List<Shop> shops(String name, Consumer<StoreBuilder<?>> settings) {
        return Stream.of(RedisLibrary.values())
                .map(library -> new Shop(name, library, clients.of(library).store(settings)))
                .toList();
    }

    private static void eventually(Callable<Boolean> condition) {
        await().pollInSameThread().atMost(Duration.ofMinutes(1)).until(condition);
    }

    /** Calls keys of its own as a client with retries does, and counts how often each one's operation runs. */
    private static final class Shop {

        private final String name;
        private final RedisLibrary library;
        private final IdempotencyStore store;
        private final Map<String, Integer> runs = new HashMap<>();

        Shop(String name, RedisLibrary library, IdempotencyStore store) {
            this.name = name + " on " + library;
            this.library = library;
            this.store = store;
        }

        /** Returns false if the store refused. */
        boolean call(String key, IdempotencyStore through) {
            try {
                IdempotencyGuard.of(through)
                        .runVoid(
                                IdempotencyScope.of(name),
                                IdempotencyKey.of(key),
                                PayloadFingerprint.none(),
                                reservation -> runs.merge(key, 1, Integer::sum));
                return true;
            } catch (StoreUnavailableException refused) {
                return false;
            }
        }

        long callEach(int keys) {
            return callEach(keys, store);
        }

        /** Returns how many were answered. */
        long callEach(int keys, IdempotencyStore through) {
            return IntStream.range(0, keys)
                    .filter(key -> call("key-" + key, through))
                    .count();
        }

        boolean ranAKeyTwice() {
            return runs.values().stream().anyMatch(count -> count > 1);
        }

        @Override
        public String toString() {
            return name;
        }
    }
}
