package dev.onceguard.redis;

import static dev.onceguard.redis.Fixtures.RESULT;
import static dev.onceguard.redis.Fixtures.claims;
import static dev.onceguard.redis.Fixtures.clientOf;
import static dev.onceguard.redis.Fixtures.eventually;
import static dev.onceguard.redis.Fixtures.keyOf;
import static dev.onceguard.redis.Fixtures.newClaim;
import static dev.onceguard.redis.Fixtures.outcomesOf;
import static dev.onceguard.redis.Fixtures.rivalOf;
import static dev.onceguard.redis.WatchedClient.BORROWING;
import static dev.onceguard.redis.WatchedClient.GIVING_BACK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.onceguard.redis.internal.jedis.JedisClient;
import dev.onceguard.redis.internal.store.ReplicaWait;
import dev.onceguard.redis.internal.store.ScriptStore;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult.Kind;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.testservers.Valkey;
import dev.onceguard.testservers.ValkeyCluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisException;

/** Callers who come together. The first is held until the others wait behind it, so that they make one group. */
@SuppressWarnings("FutureReturnValueIgnored") // Every call and gate is also kept in a list.
class MergingTest {

    private static final Duration FOR_EVER = Duration.ofHours(1);

    @AutoClose
    private static Valkey primary;

    @AutoClose
    private static Valkey replica;

    @AutoClose
    private final RedisClient jedis = clientOf(primary);

    private WatchedClient client = new WatchedClient(JedisClient.of(jedis));
    private IdempotencyStore store = storeWith(FOR_EVER);
    private final List<Thread> threads = new ArrayList<>();
    private final List<Future<Object>> calls = new ArrayList<>();
    private final List<CompletableFuture<Void>> gates = new ArrayList<>();

    @BeforeAll
    static void startServers() {
        primary = Valkey.start();
        replica = Valkey.replicaOf(primary);
    }

    @BeforeEach
    void loadScripts() {
        completedWith(RESULT);
    }

    @AfterEach
    void letEverybodyGo() {
        gates.forEach(gate -> gate.complete(null));
    }

    @Test
    void aGroupSharesOneRoundTripOneLookAtTheServerAndOneWait() {
        List<Claim> claims = claims(3);
        together(claims.stream().map(this::claiming).toList());
        assertThat(outcomesOf(calls)).containsOnly(Kind.STARTED);

        calls.clear();
        together(claims.stream().map(claim -> completing(claim, RESULT)).toList());

        assertThat(outcomesOf(calls)).containsOnly(true);
        assertThat(client.trips)
                .containsExactly("EVALSHA EVALSHA EVALSHA CONFIG INFO", "WAIT", "EVALSHA EVALSHA EVALSHA INFO", "WAIT");
    }

    @Test
    void eachGetsItsOwnAnswerBesideADamagedRecordAndADuplicate() {
        Claim replayed = completedWith(RESULT);
        Claim damaged = newClaim();
        jedis.set(keyOf(damaged), "text");
        Claim fresh = newClaim();

        together(List.of(claiming(damaged), claiming(fresh), claiming(rivalOf(fresh)), claiming(rivalOf(replayed))));

        List<Object> outcomes = outcomesOf(calls);
        assertThat(outcomes.get(0)).asString().contains(keyOf(damaged) + " is not a record");
        assertThat(outcomes).endsWith(Kind.STARTED, Kind.IN_PROGRESS, Kind.REPLAY);
        assertThat(client.trips).hasSize(2);
    }

    @Test
    void aLargeResultTravelsAloneInBothDirections() {
        byte[] large = new byte[100_000];
        List<Claim> claims = claims(2);
        store.claimAll(claims);
        CompletableFuture<Void> gate = holdAt(BORROWING, completing(claims.get(0), RESULT));
        assertThat(outcomesOf(List.of(start(completing(claims.get(1), large))))).containsOnly(true);
        gate.complete(null);
        outcomesOf(calls);
        Claim small = rivalOf(claims.get(0));
        Claim rival = rivalOf(claims.get(1));
        calls.clear();
        client.trips.clear();

        together(List.of(claiming(small), () -> store.claim(rival).result().length));

        assertThat(outcomesOf(calls)).containsExactly(Kind.REPLAY, large.length);
        assertThat(client.trips).containsExactly("EVALSHA EVALSHA CONFIG INFO", "EVALSHA CONFIG INFO");
    }

    @Test
    void onlyWritersWaitForReplicasThoughAReplayLeadsThem() {
        Claim replayed = completedWith(RESULT);
        CompletableFuture<Void> acknowledged = gateAt("WAIT", new CompletableFuture<>());

        together(List.of(
                claiming(rivalOf(replayed)), claiming(newClaim()), claiming(newClaim()), claiming(rivalOf(replayed))));
        start(claiming(rivalOf(replayed)));

        assertThat(outcomesOf(List.of(calls.get(0), calls.get(3), calls.get(4))))
                .containsOnly(Kind.REPLAY);
        assertThat(calls.subList(1, 3)).noneMatch(Future::isDone);
        acknowledged.complete(null);
        assertThat(outcomesOf(calls.subList(1, 3))).containsOnly(Kind.STARTED);
    }

    @Test
    void noWinnerOfAGroupStartsUnlessTheReplicaHasItsClaimAndEachKeyIsFreed() {
        List<Claim> claims = claims(3);
        Fixtures.stall(replica);
        try {
            together(claims.stream().map(this::claiming).toList());

            assertThat(outcomesOf(calls)).allMatch(refusal -> refusal.toString().contains("0 of 1 replicas"));
        } finally {
            replica.ask(Jedis::clientUnpause);
        }
        assertThat(claims).allMatch(claim -> store.claim(rivalOf(claim)).attempt() == 2);
    }

    @Test
    void noWinnerOfAGroupStartsOnAServerThatBeganToEvictJustBefore() {
        Claim replayed = completedWith(RESULT);
        client.before("EVALSHA", () -> primary.ask(Fixtures::startEvicting));
        try {
            together(List.of(claiming(newClaim()), claiming(newClaim()), claiming(rivalOf(replayed))));

            assertThat(outcomesOf(calls).subList(0, 2))
                    .allMatch(refusal -> refusal.toString().contains("volatile-lru"));
            assertThat(outcomesOf(calls)).endsWith(Kind.REPLAY);
        } finally {
            primary.ask(Fixtures::stopEvicting);
        }
    }

    @Test
    void whenTheirConnectionBreaksEachIsSentOnceMoreAlone() {
        client.before("EVALSHA", () -> {
            throw new JedisConnectionException("broken");
        });

        together(claims(3).stream().map(this::claiming).toList());

        assertThat(outcomesOf(calls)).containsOnly(Kind.STARTED);
        assertThat(client.trips).filteredOn("EVALSHA CONFIG INFO"::equals).hasSize(3);
    }

    /** Only then does a cluster's client know that the node fails, and wait for its replica to take over. */
    @Test
    void nobodyIsSentAgainUntilTheBrokenConnectionIsGivenBack() {
        client.before("EVALSHA", () -> {
            throw new JedisConnectionException("broken");
        });
        CompletableFuture<Void> givingBack = new CompletableFuture<>();
        CompletableFuture<Void> gate = gateAt(GIVING_BACK, givingBack);

        together(claims(3).stream().map(this::claiming).toList());

        eventually(givingBack::isDone);
        await().during(Duration.ofMillis(100)).until(client.trips::isEmpty);
        gate.complete(null);
        assertThat(outcomesOf(calls)).containsOnly(Kind.STARTED);
    }

    /** As on a pooled connection that the application gave back inside a MULTI. */
    @Test
    void repliesThatMakeNoSenseHangNobodyAndCostNoConnection() {
        List<Claim> claims = claims(3);
        store.claimAll(claims);
        client.nextTripFollows("MULTI");

        together(claims.stream().map(claim -> completing(claim, RESULT)).toList());

        assertThat(outcomesOf(calls)).hasOnlyElementsOfType(RuntimeException.class);
        eventually(() -> jedis.getPool().getNumActive() == 0);
    }

    @Test
    void aLeaderWhoGetsNoConnectionFailsNobodyElse() {
        CompletableFuture<Void> gate = holdAt(BORROWING, claiming(newClaim()));
        claims(2).forEach(claim -> queue(claiming(claim)));

        gate.completeExceptionally(new JedisException("Interrupted"));

        assertThat(outcomesOf(calls).get(0)).asString().contains("Interrupted");
        assertThat(outcomesOf(calls)).endsWith(Kind.STARTED, Kind.STARTED);
    }

    /** As when a virtual thread is interrupted in a read. */
    @Test
    void anInterruptThatBreaksTheLeadersWaitFailsNobodyElse() {
        client.before("WAIT", () -> {
            Thread.currentThread().interrupt();
            throw new JedisConnectionException("Closed by interrupt");
        });

        together(claims(3).stream().map(this::claiming).toList());

        assertThat(outcomesOf(calls).get(0)).asString().contains("Closed by interrupt");
        assertThat(outcomesOf(calls)).endsWith(Kind.STARTED, Kind.STARTED);
    }

    @Test
    void anInterruptedPassengerGetsItsAnswerAndStaysInterrupted() {
        Claim claim = newClaim();
        CompletableFuture<Void> sending = new CompletableFuture<>();
        CompletableFuture<Void> gate = gateAt("EVALSHA", sending);
        together(List.of(claiming(newClaim()), () -> store.claim(claim).kind() + " " + Thread.interrupted()));
        eventually(sending::isDone);

        threads.get(1).interrupt();
        eventually(() -> threads.get(1).getState() == Thread.State.WAITING);
        gate.complete(null);

        assertThat(outcomesOf(calls)).containsExactly(Kind.STARTED, "STARTED true");
        assertThat(client.trips).hasSize(2);
    }

    @Test
    void callersDoNotWaitOutATripThatHangs() {
        store = storeWith(Duration.ofMillis(20));
        holdAt("EVALSHA", claiming(newClaim()));

        assertThat(outcomesOf(List.of(start(claiming(newClaim())), start(claiming(newClaim())))))
                .containsOnly(Kind.STARTED);
    }

    @Test
    void onAClusterAGroupSpansSlotsAndNoPrimaryWaitsForAnother() {
        try (ValkeyCluster cluster = ValkeyCluster.start(2, 0);
                RedisClusterClient clustered = Fixtures.clusterClientOf(cluster)) {
            client = new WatchedClient(JedisClient.of(clustered));
            store = storeWith(FOR_EVER);
            List<Claim> claims = claims(40);
            store.claimAll(claims);
            List<Claim> onFirst = claims.stream()
                    .filter(claim -> cluster.primaries()
                            .get(0)
                            .ask(admin -> !admin.keys(keyOf(claim)).isEmpty()))
                    .toList();
            Claim onSecond = claims.stream()
                    .filter(claim -> !onFirst.contains(claim))
                    .findFirst()
                    .orElseThrow();

            CompletableFuture<Void> gate = holdAt(BORROWING, claiming(rivalOf(onFirst.get(0))));
            queue(claiming(rivalOf(onFirst.get(1))));
            assertThat(outcomesOf(List.of(start(claiming(rivalOf(onSecond)))))).containsOnly(Kind.IN_PROGRESS);
            client.trips.clear();
            gate.complete(null);

            assertThat(outcomesOf(calls)).containsOnly(Kind.IN_PROGRESS);
            assertThat(client.trips).containsExactly("EVALSHA EVALSHA CONFIG INFO");
        }
    }

    private IdempotencyStore storeWith(Duration patience) {
        return new ScriptStore(client, "onceguard:", true, ReplicaWait.of(false, 0, null), patience);
    }

    private Claim completedWith(byte[] result) {
        Claim claim = newClaim();
        store.claim(claim);
        store.complete(claim.owner(), result);
        client.trips.clear();
        return claim;
    }

    private Supplier<Object> claiming(Claim claim) {
        return () -> store.claim(claim).kind();
    }

    private Supplier<Object> completing(Claim claim, byte[] result) {
        return () -> store.complete(claim.owner(), result);
    }

    private void together(List<Supplier<Object>> group) {
        CompletableFuture<Void> gate = holdAt(BORROWING, group.get(0));
        group.subList(1, group.size()).forEach(this::queue);
        gate.complete(null);
    }

    /** Starts the call, and returns its gate once it stands there. */
    private CompletableFuture<Void> holdAt(String event, Supplier<Object> call) {
        CompletableFuture<Void> reached = new CompletableFuture<>();
        CompletableFuture<Void> gate = gateAt(event, reached);
        start(call);
        eventually(reached::isDone);
        return gate;
    }

    private CompletableFuture<Void> gateAt(String event, CompletableFuture<Void> reached) {
        CompletableFuture<Void> gate = new CompletableFuture<>();
        gates.add(gate);
        client.before(event, () -> {
            reached.complete(null);
            gate.join();
        });
        return gate;
    }

    /** Starts the call, and returns once it waits to be taken along. */
    private void queue(Supplier<Object> call) {
        Future<Object> outcome = start(call);
        Thread thread = threads.get(threads.size() - 1);
        eventually(() -> outcome.isDone()
                || String.valueOf(LockSupport.getBlocker(thread)).contains(".Lane@"));
    }

    /** The outcome of a call that throws is its exception. */
    private Future<Object> start(Supplier<Object> call) {
        FutureTask<Object> outcome = new FutureTask<>(() -> {
            try {
                return call.get();
            } catch (RuntimeException e) {
                return e;
            }
        });
        Thread thread = new Thread(outcome);
        thread.setDaemon(true);
        threads.add(thread);
        calls.add(outcome);
        thread.start();
        return outcome;
    }
}
