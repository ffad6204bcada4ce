package dev.onceguard.redis;

import static dev.onceguard.redis.Fixtures.clientOf;
import static dev.onceguard.redis.Fixtures.eventually;
import static dev.onceguard.redis.Fixtures.killAheadOf;
import static dev.onceguard.redis.Fixtures.stall;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.testservers.RedisProgram;
import dev.onceguard.testservers.Sentinel;
import dev.onceguard.testservers.Valkey;
import java.util.Set;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.RedisSentinelClient;

/** Failovers by a real Sentinel. */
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
    private final RedisSentinelClient client = RedisSentinelClient.builder()
            .masterName(Sentinel.SERVICE)
            .sentinels(Set.of(new HostAndPort("127.0.0.1", sentinel.address().getPort())))
            .build();

    private final IdempotencyStore store = RedisIdempotencyStore.create(client);
    private final Tally tally = new Tally();

    @Test
    void aFailoverToALaggingReplicaRunsKeysAgainOnlyWhereThatIsAccepted() {
        IdempotencyStore accepting = RedisIdempotencyStore.builder(client)
                .keyPrefix("accepting:")
                .acceptRerunsAfterFailover()
                .build();
        Tally accepted = new Tally();
        assertThat(tally.callEach(store, KEYS_BEFORE)).isEqualTo(KEYS_BEFORE);
        stall(replica);
        accepted.callEach(accepting, KEYS);
        tally.callEach(store, KEYS);

        killAheadOf(primary, replica);
        sentinel.loseDeadPrimarySoon();
        awaitFailover();

        assertThat(tally.callEach(store, KEYS)).isEqualTo(KEYS);
        assertThat(tally.keysThatRanTwice()).isZero();
        accepted.callEach(accepting, KEYS);
        assertThat(accepted.keysThatRanTwice()).isPositive();
    }

    /** The client goes on using the old primary for a while after its replica has been promoted. */
    @Test
    void aFailoverThatLeavesTheOldPrimaryUpRunsNoKeyTwice() {
        assertThat(tally.callEach(store, KEYS_BEFORE)).isEqualTo(KEYS_BEFORE);
        try (RedisClient behind = clientOf(primary)) {
            sentinel.failOver();
            primary.await("no replica", admin -> admin.info("replication").contains("connected_slaves:0"));
            tally.callEach(RedisIdempotencyStore.create(behind), KEYS);
        }
        awaitFailover();

        eventually(() -> tally.callEach(store, KEYS) == KEYS);
        assertThat(tally.keysThatRanTwice()).isZero();
    }

    private void awaitFailover() {
        sentinel.awaitPrimary(replica);
        eventually(
                () -> client.getCurrentMaster().getPort() == replica.address().getPort() && answers());
    }

    /** The client names the new primary just before it opens a pool to it. */
    private boolean answers() {
        return tally.call(store, "after");
    }
}
