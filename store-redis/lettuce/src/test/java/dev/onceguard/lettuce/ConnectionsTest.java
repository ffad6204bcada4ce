package dev.onceguard.lettuce;

import static dev.onceguard.lettuce.Fixtures.RESULT;
import static dev.onceguard.lettuce.Fixtures.claims;
import static dev.onceguard.lettuce.Fixtures.connectionsTo;
import static dev.onceguard.lettuce.Fixtures.count;
import static dev.onceguard.lettuce.Fixtures.eventually;
import static dev.onceguard.lettuce.Fixtures.newClaim;
import static dev.onceguard.lettuce.Fixtures.outcomesOf;
import static dev.onceguard.lettuce.Fixtures.start;
import static dev.onceguard.lettuce.Fixtures.uriOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.onceguard.lettuce.internal.LettuceClient;
import dev.onceguard.redis.internal.client.Command;
import dev.onceguard.redis.internal.client.Deadline;
import dev.onceguard.redis.internal.client.Deadline.Priority;
import dev.onceguard.redis.internal.client.Session;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult.Kind;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.IdempotencyStore.Renewal;
import dev.onceguard.testservers.Valkey;
import dev.onceguard.testservers.ValkeyCluster;
import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisConnectionException;
import io.lettuce.core.RedisURI;
import io.lettuce.core.cluster.ClusterClientOptions;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.protocol.ProtocolVersion;
import io.lettuce.core.resource.ClientResources;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.params.ClientKillParams;

/** What the store does with the application's client, alone and on a cluster. It runs on each version of Lettuce. */
@ParameterizedClass(name = "clustered: {0}")
@ValueSource(booleans = {false, true})
class ConnectionsTest {

    @AutoClose("shutdown")
    private static final ClientResources RESOURCES = ClientResources.create();

    @AutoClose
    private static Valkey alone;

    @AutoClose
    private static ValkeyCluster cluster;

    private final Valkey server;
    private final boolean clustered;

    @AutoClose
    private final AbstractRedisClient client;

    ConnectionsTest(boolean clustered) {
        this.clustered = clustered;
        this.server = clustered ? cluster.primaries().get(0) : alone;
        server.ask(admin -> admin.aclSetUser("shop", "on", ">secret", "~*", "+@all"));
        this.client = connect();
    }

    @BeforeAll
    static void startServers() {
        alone = Valkey.start();
        cluster = ValkeyCluster.start(1, 0);
    }

    @AfterEach
    void reset() {
        client.shutdown();
        server.ask(admin -> admin.aclDelUser("shop"));
        server.ask(Jedis::flushAll);
    }

    @Test
    void callersWhoWaitForReplicasHoldUpNeitherTheApplicationNorAnOwner() {
        Supplier<String> ping = client instanceof RedisClusterClient many
                ? many.connect().sync()::ping
                : ((RedisClient) client).connect().sync()::ping;
        IdempotencyStore store = builder(client).build();
        Claim running = newClaim();
        store.claim(running);
        IdempotencyStore waiting =
                builder(client).waitForReplicas(1, Duration.ofSeconds(20)).build();

        List<CompletableFuture<Throwable>> callers = new ArrayList<>();
        while (callers.size() < 40) {
            // One by one, since those who come together would share a connection.
            callers.addAll(start(1, () -> catchThrowable(() -> waiting.claim(newClaim()))));
            eventually(() -> count(server, "blocked_clients") >= Math.min(callers.size(), 16));
        }

        assertThat(ping.get()).isEqualTo("PONG");
        assertThat(store.renewAll(List.of(running.owner()))).containsExactly(Renewal.RENEWED);
        assertThat(store.complete(running.owner(), RESULT)).isTrue();
        assertThat(count(server, "blocked_clients")).isEqualTo(16);
        assertThat(callers).noneMatch(CompletableFuture::isDone);

        client.shutdown();
        assertThat(outcomesOf(callers)).doesNotContainNull();
    }

    @Test
    void aLostConnectionIsNotReopenedAndItsCommandIsNotSentAgain() {
        Duration longWait = Duration.ofSeconds(10);
        try (Session session = LettuceClient.of(client).primaryOf(new byte[1]).open(new Deadline(Priority.CALLERS))) {
            List<Command> wait = List.of(Command.of("WAIT", "1", Long.toString(longWait.toMillis())));
            List<CompletableFuture<Throwable>> waiting =
                    start(1, () -> catchThrowable(() -> session.send(wait, longWait)));
            eventually(() -> count(server, "blocked_clients") == 1);

            killConnections();

            assertThat(outcomesOf(waiting)).singleElement().isInstanceOf(RedisConnectionException.class);
            assertThatThrownBy(() -> session.send(List.of(Command.of("PING")), Duration.ZERO))
                    .isInstanceOf(RedisConnectionException.class);
        }
        assertThat(client.getOptions().isAutoReconnect()).isTrue();
    }

    @Test
    void aBatchSurvivesLostConnectionsAndForgottenScripts() {
        IdempotencyStore store = builder(client).build();
        outcomesOf(start(8, () -> store.claim(newClaim())));
        killConnections();
        server.ask(Jedis::scriptFlush);

        assertThat(store.claimAll(claims(50))).hasSize(50).allMatch(result -> result.kind() == Kind.STARTED);
    }

    @Test
    void storesOnOneClientShareTheirConnections() {
        for (int i = 0; i < 5; i++) {
            builder(client).keyPrefix("tenant-" + i).build().claim(newClaim());
            System.gc();
        }

        eventually(() -> connectionsTo(server) == 1);
    }

    @Test
    void aClientThatWasShutDownKeepsNoConnectionAndGetsNoNewOne() {
        // The other client keeps the shared event loops going, so that Lettuce would still connect.
        builder(client).build().claim(newClaim());
        eventually(() -> connectionsTo(server) == 1);
        AbstractRedisClient closing = connect();
        IdempotencyStore store = builder(closing).build();
        outcomesOf(start(8, () -> store.claim(newClaim())));
        AbstractRedisClient neverUsed = connect();
        IdempotencyStore unconnected = builder(neverUsed).build();

        closing.shutdown();
        neverUsed.shutdown();

        assertThatThrownBy(() -> store.claim(newClaim())).hasMessageContaining("has been shut down");
        assertThatThrownBy(() -> unconnected.claim(newClaim())).hasMessageContaining("has been shut down");
        eventually(() -> connectionsTo(server) == 1);
    }

    @ParameterizedTest
    @EnumSource
    void everyKindOfReplyIsReadWithTheApplicationsOptions(ProtocolVersion protocol) {
        ClusterClientOptions options = ClusterClientOptions.builder()
                .protocolVersion(protocol)
                .requestQueueSize(20)
                .build();
        if (client instanceof RedisClusterClient many) {
            many.setOptions(options);
            many.getPartitions();
        } else {
            ((RedisClient) client).setOptions(options);
        }
        IdempotencyStore store = builder(client).build();
        List<Claim> claims = claims(100);
        store.claimAll(claims);
        store.complete(claims.get(0).owner(), RESULT);

        assertThat(store.claim(claims.get(0)).result()).isEqualTo(RESULT);
        assertThat(store.find(newClaim().id())).isEmpty();
        assertThat(store.unfinished(Duration.ZERO, 1000)).hasSize(99);

        // Without INFO the policy comes from CONFIG GET, whose reply is a map. The rule also shows whose user we are.
        server.ask(admin -> admin.aclSetUser("shop", "-info"));
        assertThatThrownBy(() -> store.claim(newClaim())).hasMessageContaining("whether it has replicas");
        IdempotencyStore accepting = builder(client).acceptRerunsAfterFailover().build();
        assertThat(accepting.claim(newClaim()).kind()).isEqualTo(Kind.STARTED);
        assertThat(client.getOptions()).isSameAs(options);
    }

    @Test
    void anInterruptedThreadStillRecordsItsResultAndStaysInterrupted() {
        IdempotencyStore store = builder(client).build();
        Claim claim = newClaim();
        store.claim(claim);
        killConnections();

        assertThat(outcomesOf(start(1, () -> {
                    Thread.currentThread().interrupt();
                    return store.complete(claim.owner(), RESULT) && Thread.interrupted();
                })))
                .containsExactly(true);
    }

    private void killConnections() {
        server.ask(admin -> admin.clientKill(ClientKillParams.clientKillParams().user("shop")));
    }

    private AbstractRedisClient connect() {
        RedisURI uri = RedisURI.builder(uriOf(server))
                .withAuthentication("shop", "secret")
                .withClientName("shop")
                .build();
        return clustered ? RedisClusterClient.create(RESOURCES, uri) : RedisClient.create(RESOURCES, uri);
    }

    private static LettuceIdempotencyStore.Builder builder(AbstractRedisClient client) {
        return client instanceof RedisClusterClient many
                ? LettuceIdempotencyStore.builder(many)
                : LettuceIdempotencyStore.builder((RedisClient) client);
    }
}
