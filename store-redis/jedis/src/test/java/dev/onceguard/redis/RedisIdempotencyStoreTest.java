package dev.onceguard.redis;

import static dev.onceguard.redis.Fixtures.RESULT;
import static dev.onceguard.redis.Fixtures.adminOf;
import static dev.onceguard.redis.Fixtures.claims;
import static dev.onceguard.redis.Fixtures.clientOf;
import static dev.onceguard.redis.Fixtures.keyOf;
import static dev.onceguard.redis.Fixtures.kinds;
import static dev.onceguard.redis.Fixtures.newClaim;
import static dev.onceguard.redis.Fixtures.rawKeyOf;
import static dev.onceguard.redis.Fixtures.rivalOf;
import static dev.onceguard.redis.Fixtures.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.ReservationLostException;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult.Kind;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.ResultTooLargeException;
import dev.onceguard.store.StoredRecord;
import dev.onceguard.testservers.TcpProxy;
import dev.onceguard.testservers.Valkey;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.MultiDbClient;
import redis.clients.jedis.MultiDbConfig;
import redis.clients.jedis.MultiDbConfig.DatabaseConfig;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.args.ClientType;
import redis.clients.jedis.params.ClientKillParams;

class RedisIdempotencyStoreTest {

    @AutoClose
    private final Valkey server = Valkey.start();

    @AutoClose
    private final RedisClient client = clientOf(server);

    @AutoClose
    private final Jedis admin = adminOf(server);

    private final IdempotencyStore store = RedisIdempotencyStore.create(client);

    @Test
    void aFirstRunTakesTwoRoundTripsAndAReplayOne() {
        run(store, "warm-up", reservation -> "paid");

        assertThat(roundTripsOf(() -> run(store, "order", reservation -> "paid")))
                .isEqualTo(2);
        assertThat(roundTripsOf(() -> run(store, "order", reservation -> "again")))
                .isEqualTo(1);
        assertThat(roundTripsOf(() -> store.claimAll(claims(20)))).isEqualTo(1);
    }

    @Test
    void flushedScriptsAreSentAgain() {
        store.claim(newClaim());
        admin.scriptFlush();
        assertThat(store.claim(newClaim()).kind()).isEqualTo(Kind.STARTED);
        admin.scriptFlush();
        assertThat(kinds(store.claimAll(claims(300)))).hasSize(300).containsOnly(Kind.STARTED);
    }

    @Test
    void aServerThatHasBecomeAReplicaIsConnectedToAfresh() {
        store.claim(newClaim());
        try (Valkey primary = Valkey.start()) {
            admin.replicaof("127.0.0.1", primary.address().getPort());
            long before = client.getPool().getCreatedCount();

            assertThatThrownBy(() -> store.claim(newClaim())).hasMessageContaining("READONLY");

            assertThat(client.getPool().getCreatedCount()).isGreaterThan(before);
        }
    }

    @Test
    void aPoolFullOfStaleConnectionsCostsNoCall() {
        client.getPool().addObjects(4);
        hangUpOnClients();
        assertThat(store.claim(newClaim()).kind()).isEqualTo(Kind.STARTED);
        client.getPool().addObjects(4);
        hangUpOnClients();
        assertThat(kinds(store.claimAll(claims(3)))).containsOnly(Kind.STARTED);
    }

    @Test
    void aClaimWhoseReplyIsLostStartsTheSameAttempt() {
        store.claim(newClaim());
        try (TcpProxy proxy = TcpProxy.to(server.address());
                RedisClient proxied = RedisClient.create(server.address().getHostString(), proxy.port())) {
            Claim claim = newClaim();
            proxy.dropReplyTo(keyOf(claim));
            admin.configResetStat();

            assertThat(RedisIdempotencyStore.create(proxied).claim(claim).attempt())
                    .isEqualTo(1);
            assertThat(admin.info("commandstats")).contains("cmdstat_evalsha:calls=2,");
        }
    }

    @Test
    void storesSeeOnlyTheRecordsOfTheirOwnPrefix() {
        Claim claim = newClaim();
        List<IdempotencyStore> stores = Stream.of("", "a", "ab", "a*", "a?", "[a]", "a\\", "é")
                .<IdempotencyStore>map(prefix ->
                        RedisIdempotencyStore.builder(client).keyPrefix(prefix).build())
                .toList();
        for (IdempotencyStore each : stores) {
            Claim own = rivalOf(claim);
            assertThat(each.claim(own).kind()).isEqualTo(Kind.STARTED);
            each.renew(own.owner(), RESULT);
        }
        for (IdempotencyStore each : stores) {
            assertThat(each.unfinished(Duration.ZERO, 10)).hasSize(1);
            assertThat(each.eraseResults(claim.scope(), new byte[] {2})).isEqualTo(1);
        }
    }

    @Test
    void buildingChecksTheSettingsAndDoesNotConnect() {
        assertThat(roundTripsOf(() -> RedisIdempotencyStore.create(client))).isZero();
        assertThatThrownBy(RedisIdempotencyStore.builder(client).keyPrefix("{shop}:")::build)
                .hasMessageContaining("hash tag");
        assertThatThrownBy(RedisIdempotencyStore.builder(client).waitForReplicas(0, Duration.ofSeconds(1))::build)
                .hasMessageContaining("at least 1 replica");
        assertThatThrownBy(RedisIdempotencyStore.builder(client).waitForReplicas(1, Duration.ofNanos(5))::build)
                .hasMessageContaining("from 1 ms");
        assertThatThrownBy(RedisIdempotencyStore.builder(client)
                        .waitForReplicas(1, Duration.ofSeconds(1))
                        .acceptRerunsAfterFailover()::build)
                .hasMessageContaining("waits for no replica");
    }

    @Test
    void aClientThatSwitchesDatabasesNeedsRerunsAccepted() {
        DatabaseConfig database = DatabaseConfig.builder(
                        Fixtures.addressOf(server),
                        DefaultJedisClientConfig.builder().build())
                .healthCheckEnabled(false)
                .build();
        try (MultiDbClient switching = MultiDbClient.builder()
                .multiDbConfig(MultiDbConfig.builder().database(database).build())
                .build()) {
            assertThatThrownBy(() -> RedisIdempotencyStore.create(switching))
                    .hasMessageContaining("acceptRerunsAfterFailover()");

            IdempotencyStore accepting = RedisIdempotencyStore.builder(switching)
                    .acceptRerunsAfterFailover()
                    .build();
            assertThat(run(accepting, "order", reservation -> "paid").recorded())
                    .isTrue();
        }
    }

    @Test
    void aRecordIsOneStringThatExpiresWithIt() {
        Claim claim = newClaim();
        store.claim(claim);
        assertThat(admin.pexpireTime(keyOf(claim))).isEqualTo(expiryOf(claim));
        store.complete(claim.owner(), RESULT);

        assertThat(admin.pexpireTime(keyOf(claim))).isEqualTo(expiryOf(claim));
        StoredRecord record = store.find(claim.id()).orElseThrow();
        assertThat(admin.get(rawKeyOf(claim)))
                .isEqualTo(ByteBuffer.allocate(91)
                        .put(new byte[] {'2', 'C'})
                        .putLong(claim.owner().token())
                        .putInt(1)
                        .putDouble((double) record.startedAt().toEpochMilli())
                        .putDouble((double) record.leaseEndsAt().toEpochMilli())
                        .putDouble((double) expiryOf(claim))
                        .putInt(claim.scope().length)
                        .putInt(claim.key().length)
                        .putInt(RESULT.length)
                        .put(claim.fingerprint())
                        .put(claim.scope())
                        .put(claim.key())
                        .put(RESULT)
                        .array());
    }

    /** A script's first read takes 1,024 bytes, of which the head, scope and key are about 90. */
    @Test
    void stepsAndResultsKeepEveryByteOnBothSidesOfTheFirstRead() {
        for (int size = 920; size < 950; size++) {
            byte[] bytes = new byte[size];
            new Random(size).nextBytes(bytes);
            Claim claim = newClaim();
            store.claim(claim);

            store.extendSteps(claim.owner(), Arrays.copyOf(bytes, size - 1), 0);
            store.extendSteps(claim.owner(), bytes, size - 1);
            assertThat(store.find(claim.id()).orElseThrow().result()).isEqualTo(bytes);

            store.complete(claim.owner(), bytes);
            assertThat(store.claim(rivalOf(claim)).result()).isEqualTo(bytes);
        }
    }

    @Test
    void aScanOfStringsCountsNoErrorOnTheServer() {
        store.claim(newClaim());
        store.backlog();
        admin.configResetStat();

        store.backlog();

        assertThat(admin.info("errorstats")).doesNotContain("errorstat_");
    }

    @Test
    void aLoneFirstRunCostsTheServerTenCommands() {
        run(store, "warm-up", reservation -> "paid");
        admin.configResetStat();

        run(store, "order", reservation -> "paid");

        assertThat(admin.info("commandstats").lines().skip(1).map(line -> line.replaceAll("cmdstat_|calls=|,.*", "")))
                .containsExactlyInAnyOrder(
                        "evalsha:2", "time:2", "set:2", "getrange:1", "config|get:1", "info:2", "config|resetstat:1");
    }

    @Test
    void aRecordThatVanishesUnderItsOwnerIsALostReservation() {
        assertThatThrownBy(() -> run(store, "order", reservation -> admin.flushAll()))
                .isInstanceOf(ReservationLostException.class);
        assertThat(admin.dbSize()).isZero();
    }

    @Test
    void aFullServerRefusesClaimsButReplaysAndRecordsWhatIsRunning() {
        assertThat(run(store, "order", reservation -> admin.configSet("maxmemory", "1"))
                        .recorded())
                .isTrue();

        assertThat(run(store, "order", reservation -> "again").value()).isEqualTo("OK");
        assertThatThrownBy(() -> run(store, "next", reservation -> "paid"))
                .isInstanceOf(StoreUnavailableException.class)
                .rootCause()
                .hasMessageContaining("OOM");
        assertThatThrownBy(() -> store.claimAll(claims(5))).hasMessageContaining("OOM");
        assertThat(admin.info("keyspace")).contains("keys=1,expires=1,");
    }

    @Test
    void aUserWhoCannotSetAnExpiryWritesNothing() {
        admin.aclSetUser("default", "-pexpireat");

        assertThatThrownBy(() -> store.claim(newClaim())).hasMessageContaining("PEXPIREAT");
        assertThat(admin.dbSize()).isZero();
    }

    @Test
    void aBatchOfClaimsThatFailsHoldsNoKey() {
        List<Claim> batch = claims(3);
        admin.lpush(keyOf(batch.get(1)), "text");

        assertThatThrownBy(() -> store.claimAll(batch)).hasMessageContaining("WRONGTYPE");
        assertThat(kinds(store.claimAll(List.of(rivalOf(batch.get(0)), rivalOf(batch.get(2))))))
                .containsOnly(Kind.STARTED);
    }

    @Test
    void aResultAboveEitherLimitOfTheServerIsTooLarge() {
        for (String limit : List.of("proto-max-bulk-len", "client-query-buffer-limit")) {
            Claim claim = newClaim();
            store.claim(claim);
            admin.configSet(limit, "1mb");

            assertThatThrownBy(() -> store.complete(claim.owner(), new byte[2 << 20]))
                    .isInstanceOf(ResultTooLargeException.class);
            assertThatThrownBy(() -> store.renew(claim.owner(), new byte[16 << 20]))
                    .isInstanceOf(ResultTooLargeException.class);
            assertThat(store.complete(claim.owner(), RESULT)).isTrue();
            admin.configSet(limit, "512mb");
        }
    }

    @Test
    void anOutageIsNotBlamedOnALargeResult() {
        server.kill();

        assertThatThrownBy(() -> store.complete(newClaim().owner(), new byte[2 << 20]))
                .isNotInstanceOf(ResultTooLargeException.class);
    }

    private long expiryOf(Claim claim) {
        return store.find(claim.id()).orElseThrow().expiresAt().toEpochMilli();
    }

    private void hangUpOnClients() {
        admin.clientKill(ClientKillParams.clientKillParams().type(ClientType.NORMAL));
    }

    /** Counts the server's reads from its sockets, less the one that asks for the count. */
    private long roundTripsOf(Runnable work) {
        admin.configResetStat();
        work.run();
        return Long.parseLong(admin.info("stats").replaceAll("(?s).*total_reads_processed:(\\d+).*", "$1")) - 1;
    }
}
