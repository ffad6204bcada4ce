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
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.RedisClusterClient;

class DeadNodeTest {

    @Test
    void leasesOnHealthyPrimariesAreRenewedWhileAnotherIsDead() {
        try (ValkeyCluster cluster = ValkeyCluster.start(3, 0);
                RedisClusterClient client = clusterClientOf(cluster)) {
            cluster.nodes().forEach(node -> node.ask(admin -> admin.configSet("cluster-require-full-coverage", "no")));
            IdempotencyStore store = RedisIdempotencyStore.create(client);
            List<Claim> claims = claims(60);
            store.claimAll(claims);
            Valkey dying = cluster.primaries().get(1);
            Set<String> outOfReach = dying.ask(admin -> admin.keys("*"));
            dying.kill();

            List<Renewal> renewals =
                    store.renewAll(claims.stream().map(Claim::owner).toList());

            assertThat(renewals)
                    .contains(Renewal.SKIPPED, Renewal.RENEWED)
                    .isEqualTo(claims.stream()
                            .map(claim -> outOfReach.contains(keyOf(claim)) ? Renewal.SKIPPED : Renewal.RENEWED)
                            .toList());
        }
    }
}
