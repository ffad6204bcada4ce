package dev.onceguard.systemtests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.redis.RedisIdempotencyStore;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.testservers.Valkey;
import dev.onceguard.testservers.ValkeyCluster;
import java.time.Duration;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.args.ClientPauseMode;

/** Kills a cluster's primary under two loads at once, of which one accepts reruns, and prints the figures. */
class FailoverTest {

    private static final Duration STALL = Duration.ofMillis(500);

    enum Replication {
        HEALTHY,
        STALLED
    }

    @ParameterizedTest
    @EnumSource
    void noKeyRunsTwiceByDefault(Replication replication) throws InterruptedException {
        try (ValkeyCluster cluster = ValkeyCluster.start(3, 1);
                RedisClusterClient client = connect(cluster);
                RedisClusterClient plainClient = connect(cluster);
                Load plain = new Load("plain", plainStore(plainClient));
                Load waiting = new Load("waiting", RedisIdempotencyStore.create(client))) {
            assertThat(plain.awaitWarmUp()).isTrue();
            assertThat(waiting.awaitWarmUp()).isTrue();

            failOver(cluster, replication, plain);
            plain.stop();
            waiting.stop();
            client.refreshClusterTopology();

            // Without waiting, so that no refusal can stop a second run and hide a loss.
            IdempotencyStore store = plainStore(client);
            retryEveryKey(replication + ", not waiting", plain, store);
            retryEveryKey(replication + ", waiting", waiting, store);

            assertThat(waiting.keysThatRanTwice()).isZero();
            if (replication == Replication.STALLED) {
                assertThat(plain.keysThatRanTwice())
                        .as("second runs without waiting, which show that a loss is seen")
                        .isPositive();
            }
            assertThat(endingsOfNewKeys("default", RedisIdempotencyStore.create(client)))
                    .as("by default, where the promoted node has no replica")
                    .containsOnlyKeys("ran");
            assertThat(endingsOfNewKeys("fixed", fixedWaitStore(client)))
                    .as("with a fixed number of replicas")
                    .containsOnlyKeys("ran", "StoreUnavailableException");
        }
    }

    private static void failOver(ValkeyCluster cluster, Replication replication, Load load)
            throws InterruptedException {
        Valkey primary = cluster.primaries().get(0);
        Valkey replica = cluster.replicasOf(primary).get(0);
        if (replication == Replication.STALLED) {
            // Not SIGSTOP: the kernel would keep the primary's writes and hand them over later.
            replica.ask(node -> node.clientPause(Duration.ofMinutes(1).toMillis(), ClientPauseMode.WRITE));
            int enough = load.keys() + 50;
            do {
                Thread.sleep(STALL.toMillis());
            } while (load.keys() < enough);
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

        assertThat(calls).as("calls, %s", title).containsKeys("ran", "StoreUnavailableException");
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

    private static IdempotencyStore plainStore(RedisClusterClient client) {
        return RedisIdempotencyStore.builder(client).acceptRerunsAfterFailover().build();
    }

    private static IdempotencyStore fixedWaitStore(RedisClusterClient client) {
        return RedisIdempotencyStore.builder(client)
                .waitForReplicas(1, Duration.ofMillis(200))
                .build();
    }

    /** Gives up sooner than a failover ends, so that callers meet the outage. */
    private static RedisClusterClient connect(ValkeyCluster cluster) {
        return RedisClusterClient.builder()
                .nodes(cluster.addresses().stream()
                        .map(address -> new HostAndPort(address.getAddress().getHostAddress(), address.getPort()))
                        .collect(Collectors.toSet()))
                .maxTotalRetriesDuration(Duration.ofMillis(500))
                .build();
    }
}
