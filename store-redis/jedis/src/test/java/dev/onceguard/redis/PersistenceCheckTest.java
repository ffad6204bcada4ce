package dev.onceguard.redis;

import static dev.onceguard.redis.Fixtures.claims;
import static dev.onceguard.redis.Fixtures.clientOf;
import static dev.onceguard.redis.Fixtures.newClaim;
import static dev.onceguard.redis.Fixtures.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.testservers.RedisProgram;
import dev.onceguard.testservers.Valkey;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.RedisClient;

class PersistenceCheckTest {

    private final Tally tally = new Tally();

    @ParameterizedTest
    @EnumSource
    void aServerWithoutAnAppendOnlyFileIsRefusedBeforeAnythingIsWritten(RedisProgram program) {
        try (Valkey server = Valkey.start(program, "--appendonly", "no");
                RedisClient client = clientOf(server)) {
            RedisIdempotencyStore store = RedisIdempotencyStore.create(client);

            assertThatThrownBy(() -> run(store, "order", reservation -> "paid"))
                    .isInstanceOf(StoreUnavailableException.class)
                    .hasMessageContainingAll("did not run", "appendonly yes", "acceptRerunsAfterRestart()");
            assertThatThrownBy(() -> store.claimAll(claims(3))).hasMessageContaining("appendonly yes");
            assertThatThrownBy(store::checkServers).hasMessageContaining("appendonly yes");
            assertThat(client.dbSize()).isZero();

            server.ask(admin -> admin.configSet("appendonly", "yes"));
            assertThat(tally.call(store, "order")).isTrue();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"everysec", "no"})
    void soIsOneThatAnswersBeforeItSyncs(String policy) {
        try (Valkey server = Valkey.start("--appendfsync", policy);
                RedisClient client = clientOf(server)) {
            RedisIdempotencyStore store = RedisIdempotencyStore.create(client);
            IdempotencyStore accepting = RedisIdempotencyStore.builder(client)
                    .acceptRerunsAfterRestart()
                    .build();

            assertThatThrownBy(() -> run(store, "order", reservation -> "paid"))
                    .isInstanceOf(StoreUnavailableException.class)
                    .hasMessageContainingAll("did not run", "appendfsync always", "acceptRerunsAfterRestart()");
            assertThat(client.dbSize()).isZero();
            assertThat(tally.call(accepting, "other")).isTrue();

            server.ask(admin -> admin.configSet("appendfsync", "always"));
            assertThat(tally.call(store, "order")).isTrue();
        }
    }

    @Test
    void aServerThatRestartsWithoutItsFileRunsKeysAgainOnlyWhereThatIsAccepted() throws IOException {
        try (Valkey server = Valkey.withoutPersistence();
                RedisClient client = clientOf(server)) {
            server.ask(admin -> admin.configSet("appendonly", "yes"));
            IdempotencyStore store = RedisIdempotencyStore.create(client);
            IdempotencyStore notWaiting = RedisIdempotencyStore.builder(client)
                    .acceptRerunsAfterFailover()
                    .acceptRerunsAfterEviction()
                    .build();
            IdempotencyStore accepting = RedisIdempotencyStore.builder(client)
                    .acceptRerunsAfterRestart()
                    .build();
            Tally accepted = new Tally();
            assertThat(tally.call(store, "first")).isTrue();
            assertThat(tally.call(notWaiting, "second")).isTrue();
            assertThat(accepted.call(accepting, "third")).isTrue();

            server.crashAndRestart();
            tally.call(store, "first");
            tally.call(notWaiting, "second");
            accepted.call(accepting, "third");

            assertThat(tally.keysThatRanTwice()).isZero();
            assertThat(accepted.keysThatRanTwice()).isOne();
        }
    }

    @Test
    void aServerThatHidesItsRestartsIsAskedAtEveryClaim() throws IOException {
        try (Valkey server = Valkey.start("--appendonly", "no", "--rename-command", "INFO", "");
                RedisClient client = clientOf(server)) {
            server.ask(admin -> admin.configSet("appendonly", "yes"));
            IdempotencyStore store = RedisIdempotencyStore.builder(client)
                    .acceptRerunsAfterFailover()
                    .build();
            assertThat(tally.call(store, "order")).isTrue();

            server.crashAndRestart();

            assertThat(tally.call(store, "order")).isFalse();
            assertThatThrownBy(() -> store.claim(newClaim())).hasMessageContaining("has no append-only file");
        }
    }

    @Test
    void aServerWithAFileIsUsedAgainAfterACrashThoughItHidesItsSettings() throws IOException {
        try (Valkey server = Valkey.start("--rename-command", "CONFIG", "");
                RedisClient client = clientOf(server)) {
            IdempotencyStore store = RedisIdempotencyStore.create(client);
            assertThat(tally.callEach(store, 3)).isEqualTo(3);

            server.crashAndRestart();

            assertThat(tally.callEach(store, 6)).isEqualTo(6);
            assertThat(tally.keysThatRanTwice()).isZero();
        }
    }

    @Test
    void aReplicaDoesNotMakeUpForTheFileOnAServerOfOnesOwn() {
        try (Valkey primary = Valkey.withoutPersistence();
                Valkey replica = Valkey.replicaOf(primary);
                RedisClient client = clientOf(primary)) {
            assertThatThrownBy(() -> RedisIdempotencyStore.create(client).claim(newClaim()))
                    .hasMessageContaining("has no append-only file");
            assertThat(replica.ask(Jedis::dbSize)).isZero();
        }
    }

    @Test
    void aManagedServerNeedsAReplicaInsteadAndIsUsedThroughAFailover() {
        try (Valkey primary = managed();
                Valkey replica = managed()) {
            MovingAddress address = new MovingAddress(primary);
            try (RedisClient client = address.connect();
                    RedisClient ofReplica = clientOf(replica)) {
                IdempotencyStore store = RedisIdempotencyStore.create(client);
                assertThatThrownBy(() -> store.claim(newClaim())).hasMessageContaining("add a replica");

                replica.follow(primary);
                RedisIdempotencyStore.create(ofReplica).checkServers();
                assertThat(tally.callEach(store, 3)).isEqualTo(3);

                replica.ask(Jedis::replicaofNoOne);
                primary.await("no replica", admin -> admin.info("replication").contains("connected_slaves:0"));
                RedisIdempotencyStore.create(client).checkServers();
                primary.kill();
                address.moveTo(replica);

                assertThat(tally.callEach(store, 6)).isEqualTo(6);
                assertThat(tally.keysThatRanTwice()).isZero();
            }
        }
    }

    private static Valkey managed() {
        return Valkey.start("--appendonly", "no", "--rename-command", "CONFIG", "");
    }
}
