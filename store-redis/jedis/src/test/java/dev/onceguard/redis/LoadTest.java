package dev.onceguard.redis;

import static dev.onceguard.redis.Fixtures.RESULT;
import static dev.onceguard.redis.Fixtures.claims;
import static dev.onceguard.redis.Fixtures.eventually;
import static dev.onceguard.redis.Fixtures.keyOf;
import static dev.onceguard.redis.Fixtures.newClaim;
import static dev.onceguard.redis.Fixtures.outcomesOf;
import static dev.onceguard.redis.Fixtures.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.onceguard.ResultCodec;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.redis.Deployment.Kind;
import dev.onceguard.store.Claim;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.IdempotencyStore.Renewal;
import dev.onceguard.store.Ownership;
import dev.onceguard.testservers.TcpProxy;
import dev.onceguard.testservers.Valkey;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.RedisClient;

/** A full pool, bursts and long runs of steps. */
class LoadTest {

    @ParameterizedTest
    @EnumSource
    void ownersGetPastAPoolThatTheApplicationHoldsAndCallersAreRefused(Kind kind) {
        try (Deployment redis = new Deployment(kind)) {
            IdempotencyStore store = RedisIdempotencyStore.create(redis.client);
            List<Ownership> owners = claims(50).stream()
                    .map(claim -> {
                        store.claim(claim);
                        return claim.owner();
                    })
                    .toList();
            redis.drainPool();
            List<Future<Throwable>> callers =
                    redis.start(64, i -> catchThrowable(() -> run(store, "key-" + i, reservation -> "paid")));

            assertThat(outcomesOf(redis.start(1, i -> store.renewAll(owners))).get(0))
                    .containsOnly(Renewal.RENEWED);
            assertThat(outcomesOf(redis.start(
                            owners.size(),
                            i -> store.extendSteps(owners.get(i), RESULT, 0)
                                    && (i % 2 == 0
                                            ? store.complete(owners.get(i), RESULT)
                                            : store.fail(owners.get(i))))))
                    .containsOnly(true);
            assertThat(outcomesOf(callers)).allMatch(StoreUnavailableException.class::isInstance);
            redis.primary.await(
                    "the spares to close",
                    admin -> admin.clientList()
                            .lines()
                            .filter(client -> client.contains("lib-name=jedis"))
                            .allMatch(client -> client.contains("cmd=blpop") || client.contains("cmd=client|list")));

            redis.refillPool();
            assertThat(run(store, "key-0", reservation -> "paid").recorded()).isTrue();
        }
    }

    @Test
    void aRenewalWhoseSpareGoesSilentGetsAnother() {
        try (Deployment redis = new Deployment(Kind.SINGLE);
                TcpProxy proxy = TcpProxy.to(redis.primary.address());
                RedisClient client = RedisClient.create("127.0.0.1", proxy.port())) {
            client.getPool().setMaxTotal(1);
            IdempotencyStore store = RedisIdempotencyStore.create(client);
            Claim claim = newClaim();
            store.claim(claim);
            client.getPool().getResource();
            proxy.silenceRequest(keyOf(claim));

            assertThat(outcomesOf(redis.start(1, i -> store.renewAll(List.of(claim.owner())))))
                    .containsExactly(List.of(Renewal.RENEWED));
            assertThat(proxy.isWaitingToDrop()).isFalse();
        }
    }

    @Test
    void anOwnerWaitsForThePoolIfTheServerTakesNoSpare() {
        try (Deployment redis = new Deployment(Kind.SINGLE);
                Jedis admin = Fixtures.adminOf(redis.primary)) {
            IdempotencyStore store = RedisIdempotencyStore.create(redis.client);
            Claim claim = newClaim();
            store.claim(claim);
            redis.drainPool();
            admin.configSet("maxclients", "9");

            List<Future<Boolean>> completed = redis.start(1, i -> store.complete(claim.owner(), RESULT));
            eventually(() -> statOf(admin, "rejected_connections") > 0);
            admin.lpush("jobs", "job");

            assertThat(outcomesOf(completed)).containsExactly(true);
        }
    }

    @ParameterizedTest
    @EnumSource
    void aBurstOnAHealthyServerIsNotRefused(Kind kind) {
        try (Deployment redis = new Deployment(kind)) {
            IdempotencyStore store = RedisIdempotencyStore.create(redis.client);
            CompletableFuture<String> go = new CompletableFuture<>();
            List<Future<Boolean>> burst = redis.start(
                    3000, i -> run(store, go.join() + i, reservation -> "paid").recorded());

            go.complete("key-");

            assertThat(outcomesOf(burst)).containsOnly(true);
        }
    }

    /** 8 connections take 8 seconds over these, which is past the deadline of a queue that stands still. */
    @Test
    void aQueueThatMovesRefusesNobodyAndHoldsUpNoOwner() {
        try (Deployment redis = new Deployment(Kind.SINGLE);
                TcpProxy proxy = TcpProxy.to(redis.primary.address());
                RedisClient client = RedisClient.create("127.0.0.1", proxy.port())) {
            IdempotencyStore store = RedisIdempotencyStore.create(client);
            Claim running = newClaim();
            store.claim(running);
            List<Claim> claims = claims(320);
            AtomicInteger served = new AtomicInteger();
            proxy.delayRequests(Duration.ofMillis(200));
            List<Future<Integer>> burst = redis.start(claims.size(), i -> {
                store.claim(claims.get(i));
                return served.incrementAndGet();
            });
            eventually(() -> served.get() > 0);

            assertThat(store.renewAll(List.of(running.owner()))).containsExactly(Renewal.RENEWED);
            assertThat(store.complete(running.owner(), RESULT)).isTrue();

            assertThat(served.get()).as("claims served before the owner").isLessThan(claims.size() - 40);
            assertThat(outcomesOf(burst)).contains(claims.size());
        }
    }

    @Test
    void aRenewalDoesNotQueueBehindResults() {
        try (Deployment redis = new Deployment(Kind.SINGLE);
                TcpProxy proxy = TcpProxy.to(redis.primary.address());
                RedisClient client = RedisClient.create("127.0.0.1", proxy.port())) {
            IdempotencyStore store = RedisIdempotencyStore.create(client);
            List<Claim> claims = claims(200);
            store.claimAll(claims);
            Ownership running = claims.get(0).owner();
            AtomicInteger served = new AtomicInteger();
            proxy.delayRequests(Duration.ofMillis(200));
            List<Future<Integer>> burst = redis.start(claims.size() - 1, i -> {
                store.complete(claims.get(i + 1).owner(), RESULT);
                return served.incrementAndGet();
            });
            eventually(() -> served.get() > 0);

            assertThat(store.renewAll(List.of(running))).containsExactly(Renewal.RENEWED);

            assertThat(served.get()).as("results served before the renewal").isLessThan(claims.size() - 40);
            assertThat(outcomesOf(burst)).contains(burst.size());
        }
    }

    @Test
    void eachStepIsSentOnce() {
        try (Deployment redis = new Deployment(Kind.SINGLE);
                Jedis admin = Fixtures.adminOf(redis.primary)) {
            String kilobyte = "x".repeat(1000);

            run(RedisIdempotencyStore.create(redis.client), "order", reservation -> {
                for (int i = 0; i < 1000; i++) {
                    reservation.step("step-" + i, ResultCodec.string(), key -> kilobyte);
                }
                return "done";
            });

            assertThat(statOf(admin, "total_net_input_bytes")).isBetween(1_000_000L, 2_000_000L);
        }
    }

    @Test
    void aRenewalOrStepPassesNoEarlierStepOnToTheReplicas() {
        try (Deployment redis = new Deployment(Kind.SINGLE);
                Valkey replica = Valkey.replicaOf(redis.primary)) {
            IdempotencyStore store = RedisIdempotencyStore.create(redis.client);
            Claim claim = newClaim();
            byte[] steps = new byte[100_010];
            Arrays.fill(steps, 100_000, steps.length, (byte) 7);
            store.claim(claim);
            store.extendSteps(claim.owner(), Arrays.copyOf(steps, 100_000), 0);
            replica.ask(Jedis::configResetStat);

            store.renewAll(List.of(claim.owner()));
            store.extendSteps(claim.owner(), steps, 100_000);

            assertThat(replica.<Long>ask(admin -> statOf(admin, "total_net_repl_input_bytes")))
                    .isBetween(100L, 2000L);
            assertThat(replica.<byte[]>ask(admin -> admin.get(Fixtures.rawKeyOf(claim))))
                    .endsWith(steps);
        }
    }

    @Test
    void stepsThatTheRecordLacksAreSentAgainAndALateRequestTakesNoneAway() {
        try (Deployment redis = new Deployment(Kind.SINGLE)) {
            IdempotencyStore store = RedisIdempotencyStore.create(redis.client);
            Claim claim = newClaim();
            store.claim(claim);
            byte[] steps = {1, 2, 3, 4, 5, 6};

            assertThat(store.extendSteps(claim.owner(), steps, 4)).isTrue();
            assertThat(store.extendSteps(claim.owner(), Arrays.copyOf(steps, 4), 2))
                    .isTrue();

            assertThat(store.find(claim.id()).orElseThrow().result()).isEqualTo(steps);
        }
    }

    private static long statOf(Jedis admin, String name) {
        return Long.parseLong(admin.info("stats").replaceAll("(?s).*\n" + name + ":(\\d+).*", "$1"));
    }
}
