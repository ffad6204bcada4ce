package dev.onceguard.redis;

import static dev.onceguard.redis.Fixtures.RESULT;
import static dev.onceguard.redis.Fixtures.claims;
import static dev.onceguard.redis.Fixtures.clientOf;
import static dev.onceguard.redis.Fixtures.keyOf;
import static dev.onceguard.redis.Fixtures.kinds;
import static dev.onceguard.redis.Fixtures.newClaim;
import static dev.onceguard.redis.Fixtures.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult.Kind;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.testservers.Valkey;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.UnifiedJedis;

class ReplicaWaitTest {

    @AutoClose
    private final Valkey primary = Valkey.start();

    @AutoClose
    private final Valkey replica = Valkey.replicaOf(primary);

    @AutoClose
    private final RedisClient client = clientOf(primary);

    private final IdempotencyStore patient = waiting(client, 1900);
    private final IdempotencyStore hasty = waiting(client, 50);

    @Test
    void aClaimThatIsNotAcknowledgedDoesNotRunAndDoesNotBlockItsRetry() {
        replica.pause();
        assertThatThrownBy(() -> run(hasty, "order", reservation -> "first"))
                .isInstanceOf(StoreUnavailableException.class)
                .rootCause()
                .hasMessageContaining("0 of 1 replicas");
        replica.resume();

        assertThat(run(patient, "order", reservation -> "retry").value()).isEqualTo("retry");
    }

    @Test
    void aBatchThatIsNotAcknowledgedDoesNotBlockItsRetry() {
        List<Claim> batch = claims(10);
        replica.pause();
        assertThatThrownBy(() -> hasty.claimAll(batch)).hasMessageContaining("0 of 1 replicas");
        replica.resume();

        assertThat(kinds(patient.claimAll(batch.stream().map(Fixtures::rivalOf).toList())))
                .containsOnly(Kind.STARTED);
    }

    @Test
    void aRepeatedCompletionWaitsEvenOnANewConnection() {
        Claim claim = newClaim();
        patient.claim(claim);
        replica.pause();
        assertThatThrownBy(() -> hasty.renew(claim.owner(), RESULT)).hasMessageContaining("0 of 1 replicas");
        assertThatThrownBy(() -> hasty.complete(claim.owner(), RESULT)).hasMessageContaining("0 of 1 replicas");
        client.getPool().clear();
        assertThatThrownBy(() -> hasty.complete(claim.owner(), RESULT)).hasMessageContaining("0 of 1 replicas");
        replica.resume();

        assertThat(patient.complete(claim.owner(), RESULT)).isTrue();
        String state = replica.ask(admin -> admin.getrange(keyOf(claim), 0, 1));
        assertThat(state).isEqualTo("2C");
    }

    @Test
    void aReplayNeedsNoReplica() {
        run(patient, "order", reservation -> "paid");
        replica.kill();

        assertThat(run(hasty, "order", reservation -> "again").value()).isEqualTo("paid");
    }

    private static IdempotencyStore waiting(UnifiedJedis client, int millis) {
        return RedisIdempotencyStore.builder(client)
                .waitForReplicas(1, Duration.ofMillis(millis))
                .build();
    }
}
