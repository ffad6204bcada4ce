package dev.onceguard.systemtests.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.redis.RedisIdempotencyStore;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.ClaimResult.Kind;
import dev.onceguard.store.ForwardingIdempotencyStore;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.Rule;
import dev.onceguard.testkit.IdempotencyStoreContract;
import dev.onceguard.testservers.Valkey;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.RedisClient;

/** The whole contract on hashes, each of which the earlier release has made, and the two releases side by side. */
class RollingUpgradeTest extends IdempotencyStoreContract {

    private static final byte[] STEPS = {3, 1};
    private static final byte[] RESULT = {1, 2};

    @AutoClose
    private static Valkey server;

    @AutoClose
    private final RedisClient jedis =
            RedisClient.create(Endpoint.HOST, server.address().getPort());

    private final EarlierRelease oldNode = new EarlierRelease(jedis);
    private final IdempotencyStore newNode = RedisIdempotencyStore.create(jedis);
    private final Claim first = claimBy(1);
    private final Claim second = claimBy(2);

    @BeforeAll
    static void startServer() {
        server = Valkey.start();
    }

    @Test
    void anOldOwnerGoesOnAfterANewNodeHasLookedAtItsRecord() {
        jedis.flushAll();
        oldNode.claim(first);

        assertThat(newNode.claim(second).kind()).isEqualTo(Kind.IN_PROGRESS);
        assertThat(newNode.complete(second.owner(), RESULT)).isFalse();
        assertThat(newNode.remove(first.id()).isRemoved()).isFalse();
        assertThat(newNode.unfinished(Duration.ZERO, 5)).hasSize(1);
        assertThat(newNode.eraseResults(first.scope(), Rule.erased())).isOne();

        assertThat(oldNode.renew(first.owner(), STEPS)).isTrue();
        assertThat(oldNode.complete(first.owner(), RESULT)).isTrue();
        assertThat(newNode.claim(second).result()).isEqualTo(RESULT);
    }

    @Test
    void aHashThatANewNodeTakesOverFencesItsOldOwnerAndReplaysOnBoth() {
        jedis.flushAll();
        oldNode.claim(first);
        oldNode.renew(first.owner(), STEPS);
        letTimePass(first.owner().lease());

        ClaimResult takeover = newNode.claim(second);

        assertThat(takeover.attempt()).isEqualTo(2);
        assertThat(takeover.result()).isEqualTo(STEPS);
        assertThat(oldNode.complete(first.owner(), STEPS)).isFalse();
        assertThat(oldNode.claim(claimBy(3))).isEqualTo("IN_PROGRESS");
        assertThat(newNode.extendSteps(second.owner(), new byte[] {9, 9, 5}, 2)).isTrue();
        assertThat(newNode.find(first.id()).orElseThrow().result()).containsExactly(3, 1, 5);
        assertThat(newNode.complete(second.owner(), RESULT)).isTrue();
        assertThat(oldNode.claim(claimBy(3))).isEqualTo("REPLAY");
    }

    @Test
    void anOldNodeRefusesANewRecordInEveryStateAndLeavesItAlone() {
        jedis.flushAll();
        List<Runnable> life = List.of(
                () -> newNode.claim(first),
                () -> letTimePass(first.owner().lease()),
                () -> newNode.fail(first.owner()),
                () -> newNode.claim(first),
                () -> newNode.complete(first.owner(), RESULT));
        for (Runnable stage : life) {
            stage.run();
            byte[] before = jedis.dump("onceguard:" + first.id());

            assertThatThrownBy(() -> oldNode.claim(second)).hasMessageContaining("WRONGTYPE");
            assertThatThrownBy(() -> oldNode.fail(first.owner())).hasMessageContaining("WRONGTYPE");
            assertThatThrownBy(() -> oldNode.remove(first.owner())).hasMessageContaining("WRONGTYPE");
            assertThat(jedis.dump("onceguard:" + first.id())).isEqualTo(before);
        }
    }

    /** The new node then finds its own token in the hash, as if it had sent its claim twice. */
    @Override
    protected IdempotencyStore createStore() {
        jedis.flushAll();
        return new ForwardingIdempotencyStore(newNode) {
            @Override
            public ClaimResult claim(Claim claim) {
                oldNode.claimIfAbsent(claim);
                return super.claim(claim);
            }

            @Override
            public List<ClaimResult> claimAll(List<Claim> claims) {
                claims.forEach(oldNode::claimIfAbsent);
                return super.claimAll(claims);
            }
        };
    }

    @Override
    protected void letTimePass(Duration span) {
        jedis.eval(RedisContractTest.SHIFT, 0, Long.toString(-span.toMillis()));
    }

    @Override
    protected Duration tick() {
        return Duration.ofHours(1);
    }

    @Override
    protected boolean expiresByItself() {
        return true;
    }

    private static Claim claimBy(long token) {
        Ownership owner = Ownership.of(RecordId.of(new byte[32]), token, Duration.ofHours(1), Duration.ofDays(1));
        return Claim.of(owner, new byte[] {0, 0, 0, 1, 's'}, new byte[] {'k'}, new byte[32]);
    }
}
