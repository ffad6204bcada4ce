package dev.onceguard.redis;

import static dev.onceguard.redis.Fixtures.claims;
import static dev.onceguard.redis.Fixtures.clusterClientOf;
import static dev.onceguard.redis.Fixtures.keyOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.store.Claim;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.IdempotencyStore.Renewal;
import dev.onceguard.testservers.Valkey;
import dev.onceguard.testservers.ValkeyCluster;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.args.ClusterFailoverOption;

class DeadNodeTest {

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void leasesOnHealthyPrimariesAreRenewedWhileAnotherIsDeadOrHangs(boolean hangs) {
        try (ValkeyCluster cluster = ValkeyCluster.start(3, 0);
                RedisClusterClient client = clusterClientOf(cluster)) {
            cluster.nodes().forEach(node -> node.ask(admin -> admin.configSet("cluster-require-full-coverage", "no")));
            IdempotencyStore store = RedisIdempotencyStore.create(client);
            List<Claim> claims = claims(60);
            store.claimAll(claims);
            Valkey dying = cluster.primaries().get(1);
            Set<String> outOfReach = dying.ask(admin -> admin.keys("*"));
            if (hangs) {
                dying.pause();
            } else {
                dying.kill();
            }

            List<Renewal> renewals =
                    store.renewAll(claims.stream().map(Claim::owner).toList());

            assertThat(renewals)
                    .contains(Renewal.SKIPPED, Renewal.RENEWED)
                    .isEqualTo(claims.stream()
                            .map(claim -> outOfReach.contains(keyOf(claim)) ? Renewal.SKIPPED : Renewal.RENEWED)
                            .toList());
        }
    }

    @Test
    void aSingleCallWaitsOutAFailoverAsLongAsTheClientWould() {
        try (ValkeyCluster cluster = ValkeyCluster.start(1, 1);
                RedisClusterClient client = RedisClusterClient.builder()
                        .nodes(Set.of(Fixtures.addressOf(cluster.primaries().get(0))))
                        .maxAttempts(200)
                        .maxTotalRetriesDuration(Duration.ofMinutes(1))
                        .build()) {
            IdempotencyStore store = RedisIdempotencyStore.create(client);
            Claim claim = Fixtures.newClaim();
            store.claim(claim);
            Valkey replica = cluster.nodes().get(1);
            replica.ask(Jedis::configResetStat);
            cluster.primaries().get(0).kill();

            CompletableFuture<Boolean> completed =
                    CompletableFuture.supplyAsync(() -> store.complete(claim.owner(), Fixtures.RESULT));
            replica.await(
                    "the client to keep asking for the slots",
                    admin -> completed.isDone()
                            || admin.info("commandstats").matches("(?s).*cluster\\|slots:calls=\\d\\d.*"));
            replica.ask(admin -> admin.clusterFailover(ClusterFailoverOption.TAKEOVER));

            assertThat(completed.join()).isTrue();
        }
    }
}
