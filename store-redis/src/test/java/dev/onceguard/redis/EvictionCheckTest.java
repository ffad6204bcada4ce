package dev.onceguard.redis;

import static dev.onceguard.redis.Fixtures.addressOf;
import static dev.onceguard.redis.Fixtures.claims;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.ClaimResult.Kind;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.testservers.Valkey;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.RedisClient;

class EvictionCheckTest {

    @AutoClose
    private final Valkey server = Valkey.start("--maxmemory-policy", "volatile-lru");

    @AutoClose
    private final Warnings warnings = new Warnings();

    @Test
    void anEvictingPolicyIsReportedOnce() {
        assertThat(warningsFor("+@all")).singleElement().asString().contains("volatile-lru");
    }

    @Test
    void infoShowsThePolicyWhereConfigIsHidden() {
        assertThat(warningsFor("-config")).hasSize(1);
    }

    @Test
    void configShowsThePolicyWhereInfoIsHidden() {
        assertThat(warningsFor("-info")).hasSize(1);
    }

    @Test
    void aHostThatHidesBothIsAskedOnceAndServedQuietly() {
        assertThat(warningsFor("-info", "-config")).isEmpty();
        String errors = server.ask(admin -> admin.info("errorstats"));
        assertThat(errors).contains("errorstat_NOPERM:count=2\r");
    }

    @Test
    void aServerThatNeverEvictsGetsNoWarning() {
        server.ask(admin -> admin.configSet("maxmemory-policy", "noeviction"));

        assertThat(warningsFor("+@all")).isEmpty();
    }

    private List<String> warningsFor(String... aclRules) {
        server.ask(admin -> admin.aclSetUser("shop", "on", ">secret", "~onceguard:*", "+@all"));
        server.ask(admin -> admin.aclSetUser("shop", aclRules));
        try (RedisClient client = RedisClient.builder()
                .hostAndPort(addressOf(server))
                .clientConfig(DefaultJedisClientConfig.builder()
                        .user("shop")
                        .password("secret")
                        .build())
                .build()) {
            IdempotencyStore store = RedisIdempotencyStore.create(client);
            assertThat(claims(3).stream().map(store::claim).map(ClaimResult::kind))
                    .containsOnly(Kind.STARTED);
        }
        return warnings.messages();
    }
}
