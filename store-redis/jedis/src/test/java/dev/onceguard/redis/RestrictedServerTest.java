package dev.onceguard.redis;

import static dev.onceguard.redis.Fixtures.RESULT;
import static dev.onceguard.redis.Fixtures.adminOf;
import static dev.onceguard.redis.Fixtures.clientOf;
import static dev.onceguard.redis.Fixtures.newClaim;
import static dev.onceguard.redis.Fixtures.rivalOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.store.Claim;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.testservers.RedisProgram;
import dev.onceguard.testservers.Valkey;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.RedisClient;

/** Limits that each kind of server applies inside a script in its own way. */
@ParameterizedClass
@EnumSource(RedisProgram.class)
class RestrictedServerTest {

    @AutoClose
    private final Valkey server;

    @AutoClose
    private final RedisClient client;

    @AutoClose
    private final Jedis admin;

    private final IdempotencyStore store;

    RestrictedServerTest(RedisProgram program) {
        server = Valkey.start(program);
        client = clientOf(server);
        admin = adminOf(server);
        store = RedisIdempotencyStore.create(client);
    }

    @Test
    void aFullServerTakesAllThatAnOwnerWrites() {
        Claim plain = newClaim();
        Claim stepping = newClaim();
        store.claimAll(List.of(plain, stepping));
        admin.configSet("maxmemory", "1");

        assertThat(store.complete(plain.owner(), RESULT)).isTrue();
        assertThat(store.renew(stepping.owner(), null)).isTrue();
        assertThat(store.extendSteps(stepping.owner(), RESULT, 0)).isTrue();
        assertThat(store.fail(stepping.owner())).isTrue();

        assertThat(store.claim(rivalOf(plain)).result()).isEqualTo(RESULT);
        assertThatThrownBy(() -> store.claim(newClaim()))
                .hasMessageContaining("OOM")
                .hasMessageNotContaining("ACL");
    }

    @Test
    void noOperationStartsForAUserWhoCouldNotRecordIt() {
        for (String command : List.of("set", "getrange", "setrange", "pexpireat")) {
            admin.aclSetUser("default", "-" + command);
            assertThatThrownBy(() -> store.claim(newClaim())).hasMessageContaining("+set +getrange +setrange");
            admin.aclSetUser("default", "+" + command);
        }

        assertThat(admin.dbSize()).isZero();
        assertThat(store.claim(newClaim()).attempt()).isOne();
    }

    @Test
    void stepsTogetherMayOutgrowTheLimitOfOneRequest() {
        admin.configSet("proto-max-bulk-len", "1mb");
        Claim claim = newClaim();
        store.claim(claim);
        byte[] steps = new byte[1_200_000];
        Arrays.fill(steps, 600_000, steps.length, (byte) 7);

        store.extendSteps(claim.owner(), Arrays.copyOf(steps, 600_000), 0);
        store.extendSteps(claim.owner(), steps, 600_000);

        assertThat(store.renew(claim.owner(), null)).isTrue();
        assertThat(store.find(claim.id()).orElseThrow().result()).isEqualTo(steps);
    }
}
