package dev.onceguard.systemtests;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.redis.internal.store.StoreBuilder;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.systemtests.redis.Clients;
import dev.onceguard.systemtests.redis.ConnectedClient;
import dev.onceguard.systemtests.redis.Endpoint;
import dev.onceguard.systemtests.redis.RedisLibrary;
import dev.onceguard.testservers.Valkey;
import dev.onceguard.testservers.ValkeyCluster;
import java.time.Duration;
import java.util.Collection;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.args.ClientPauseMode;

/** Kills a cluster's primary under two loads on each client, of which one accepts reruns, and prints the figures. */
class FailoverTest {

    private static final Duration STALL = Duration.ofMillis(500);

    enum Replication {
        HEALTHY,
        STALLED
    }

    @ParameterizedTest
    @EnumSource
    void noKeyRunsTwiceByDefault(Replication replication) throws InterruptedException {
        Map<RedisLibrary, Load> plain = new EnumMap<>(RedisLibrary.class);
        Map<RedisLibrary, Load> waiting = new EnumMap<>(RedisLibrary.class);
        try (ValkeyCluster cluster = ValkeyCluster.start(3, 1);
                Clients clients = new Clients(Endpoint.of(cluster));
                Clients plainClients = new Clients(Endpoint.of(cluster))) {
            plainClients.forEach(
                    (library, client) -> plain.put(library, new Load("plain " + library, plainStore(client))));
            clients.forEach((library, client) -> waiting.put(library, new Load("waiting " + library, client.store())));
            List<Load> loads = Stream.concat(plain.values().stream(), waiting.values().stream())
                    .toList();
            try {
                for (Load load : loads) {
                    assertThat(load.awaitWarmUp()).isTrue();
                }
                failOver(cluster, replication, plain.values());
            } finally {
                loads.forEach(Load::stop);
            }

            // The store on Lettuce may wait the whole failover out.
            assertThat(plain.get(RedisLibrary.JEDIS).stop()).containsKey("StoreUnavailableException");
            assertThat(waiting.get(RedisLibrary.JEDIS).stop()).containsKey("StoreUnavailableException");
            clients.forEach((library, client) ->
                    assertOutcome(replication, library, client, plain.get(library), waiting.get(library)));
        }
    }

    private static void assertOutcome(
            Replication replication, RedisLibrary library, ConnectedClient client, Load plain, Load waiting) {
        // Without waiting, so that no refusal can stop a second run and hide a loss.
        IdempotencyStore store = plainStore(client);
        retryEveryKey(replication + ", " + library + ", not waiting", plain, store);
        retryEveryKey(replication + ", " + library + ", waiting", waiting, store);

        assertThat(waiting.keysThatRanTwice()).as("second runs on %s", library).isZero();
        if (replication == Replication.STALLED) {
            assertThat(plain.keysThatRanTwice())
                    .as("second runs on %s without waiting, which show that a loss is seen", library)
                    .isPositive();
        }
        assertThat(endingsOfNewKeys("default " + library, client.store()))
                .as("by default on %s, where the promoted node has no replica", library)
                .containsOnlyKeys("ran");
        assertThat(endingsOfNewKeys("fixed " + library, fixedWaitStore(client)))
                .as("with a fixed number of replicas on %s", library)
                .containsOnlyKeys("ran", "StoreUnavailableException");
    }

    private static void failOver(ValkeyCluster cluster, Replication replication, Collection<Load> loads)
            throws InterruptedException {
        Valkey primary = cluster.primaries().get(0);
        Valkey replica = cluster.replicasOf(primary).get(0);
        if (replication == Replication.STALLED) {
            // Not SIGSTOP: the kernel would keep the primary's writes and hand them over later.
            replica.ask(node -> node.clientPause(Duration.ofMinutes(1).toMillis(), ClientPauseMode.WRITE));
            Map<Load, Integer> enough = loads.stream().collect(toMap(load -> load, load -> load.keys() + 50));
            do {
                Thread.sleep(STALL.toMillis());
            } while (loads.stream().anyMatch(load -> load.keys() < enough.get(load)));
        }
        primary.kill();
        replica.await("the link to drop", node -> !node.info("replication").contains("master_link_status:up"));
        replica.ask(Jedis::clientUnpause);

        replica.await("its promotion", node -> node.info("replication").contains("role:master"));
        String promoted = replica.ask(Jedis::clusterMyId);
        cluster.nodes().stream()
                .filter(node -> !node.equals(primary))
                .forEach(survivor -> survivor.await("the new primary", node -> isServedBy(node, promoted)));
    }

    private static boolean isServedBy(Jedis node, String primaryId) {
        return node.clusterNodes().lines().anyMatch(line -> line.startsWith(primaryId) && line.contains("master"))
                && node.clusterInfo().contains("cluster_state:ok");
    }

    private static void retryEveryKey(String title, Load load, IdempotencyStore store) {
        Map<String, Integer> calls = load.stop();
        Map<String, Integer> retries = load.retryEveryKeyOn(store);
        System.out.printf(
                "Failover %s: %d of %d keys ran twice. Calls %s, retries %s%n",
                title, load.keysThatRanTwice(), load.keys(), calls, retries);

        assertThat(calls).as("calls, %s", title).containsKey("ran");
        assertThat(retries.keySet())
                .as("retries, %s", title)
                .contains("replayed")
                .isSubsetOf("replayed", "ran", "OperationInProgressException");
    }

    private static Map<String, Integer> endingsOfNewKeys(String scope, IdempotencyStore store) {
        IdempotencyGuard guard = IdempotencyGuard.of(store);
        Map<String, Integer> endings = new TreeMap<>();
        for (int i = 0; i < 9; i++) {
            IdempotencyKey key = IdempotencyKey.of("key-" + i);
            AtomicBoolean ran = new AtomicBoolean();
            Throwable error = catchThrowable(() -> guard.runVoid(
                    IdempotencyScope.of(scope), key, PayloadFingerprint.none(), reservation -> ran.set(true)));
            endings.merge(ran.get() ? "ran" : error.getClass().getSimpleName(), 1, Integer::sum);
        }
        return endings;
    }

    private static IdempotencyStore plainStore(ConnectedClient client) {
        return client.store(StoreBuilder::acceptRerunsAfterFailover);
    }

    private static IdempotencyStore fixedWaitStore(ConnectedClient client) {
        return client.store(builder -> builder.waitForReplicas(1, Duration.ofMillis(200)));
    }
}
