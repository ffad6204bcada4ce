package dev.onceguard.lettuce;

import static dev.onceguard.lettuce.Fixtures.RESULT;
import static dev.onceguard.lettuce.Fixtures.claimOn;
import static dev.onceguard.lettuce.Fixtures.claims;
import static dev.onceguard.lettuce.Fixtures.keyOf;
import static dev.onceguard.lettuce.Fixtures.newClaim;
import static dev.onceguard.lettuce.Fixtures.outcomesOf;
import static dev.onceguard.lettuce.Fixtures.start;
import static dev.onceguard.lettuce.Fixtures.uriOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult.Kind;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.IdempotencyStore.Renewal;
import dev.onceguard.store.ResultTooLargeException;
import dev.onceguard.testservers.Ports;
import dev.onceguard.testservers.TcpProxy;
import dev.onceguard.testservers.Valkey;
import dev.onceguard.testservers.ValkeyCluster;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisURI;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.resource.ClientResources;
import io.lettuce.core.resource.SocketAddressResolver;
import java.net.SocketAddress;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import redis.clients.jedis.Jedis;

/** Servers that hang, hang up or step down, under a client with Lettuce's timeout of a minute. These mostly wait, so they overlap. */
@Execution(ExecutionMode.CONCURRENT)
class OutageTest {

    @AutoClose
    private final Valkey server = Valkey.start();

    /** Where the client's name leads. Open connections stay where they are. */
    private final AtomicReference<SocketAddress> address = new AtomicReference<>(server.address());

    @AutoClose("shutdown")
    private final ClientResources resources = ClientResources.builder()
            .socketAddressResolver(new SocketAddressResolver() {
                @Override
                public SocketAddress resolve(RedisURI name) {
                    return address.get();
                }
            })
            .build();

    private final RedisClient client = RedisClient.create(resources, uriOf(server));
    private final IdempotencyStore store = LettuceIdempotencyStore.create(client);

    @AfterEach
    void shutDown() {
        client.shutdown();
    }

    @Test
    void everyCallToAHungServerEndsAndTheStoreFindsItsSuccessor() {
        try (Valkey successor = Valkey.start()) {
            Claim claim = newClaim();
            store.claim(claim);
            server.pause();

            var callers = start(64, () -> catchThrowable(() -> store.claim(newClaim())));
            var owner = start(1, () -> catchThrowable(() -> store.complete(claim.owner(), RESULT)));
            assertThat(outcomesOf(callers)).allMatch(RedisException.class::isInstance);
            assertThat(outcomesOf(owner)).allMatch(RedisException.class::isInstance);

            // The attempts to reach the old one are still under way.
            address.set(successor.address());
            assertThat(outcomesOf(start(64, () -> store.claim(newClaim()).kind())))
                    .containsOnly(Kind.STARTED);
        }
    }

    @Test
    void theFirstCallToAHungClusterEndsAndTheStoreWorksOnceItIsBack() {
        try (ValkeyCluster cluster = ValkeyCluster.start(1, 0);
                RedisClusterClient unused =
                        RedisClusterClient.create(uriOf(cluster.primaries().get(0)))) {
            IdempotencyStore onCluster = LettuceIdempotencyStore.create(unused);
            cluster.primaries().get(0).pause();

            assertThat(outcomesOf(start(8, () -> catchThrowable(() -> onCluster.claim(newClaim())))))
                    .allMatch(RedisException.class::isInstance);

            cluster.primaries().get(0).resume();
            assertThat(onCluster.claim(newClaim()).kind()).isEqualTo(Kind.STARTED);
        }
    }

    @Test
    void whileOnePrimaryHangsTheOthersTakeNewConnectionsAndRenewLeases() {
        try (ValkeyCluster cluster = ValkeyCluster.start(3, 0);
                RedisClusterClient seededWithIt =
                        RedisClusterClient.create(uriOf(cluster.primaries().get(0)))) {
            cluster.nodes().forEach(node -> node.ask(admin -> admin.configSet("cluster-require-full-coverage", "no")));
            IdempotencyStore onCluster = LettuceIdempotencyStore.create(seededWithIt);
            Claim stranded = claimOn(0, 3);
            Claim healthy = claimOn(1, 3);
            onCluster.claimAll(List.of(stranded, healthy));
            cluster.primaries().get(0).pause();

            var renewals = start(1, () -> onCluster.renewAll(List.of(stranded.owner(), healthy.owner())));
            var callers = start(32, () -> onCluster.claim(claimOn(2, 3)).kind());

            assertThat(outcomesOf(callers)).containsOnly(Kind.STARTED);
            assertThat(outcomesOf(renewals)).containsExactly(List.of(Renewal.SKIPPED, Renewal.RENEWED));
        }
    }

    @Test
    void aCallOnASilentConnectionGoesThroughAnother() {
        try (TcpProxy proxy = TcpProxy.to(server.address());
                RedisClient proxied = RedisClient.create(RedisURI.create("127.0.0.1", proxy.port()))) {
            IdempotencyStore behindProxy = LettuceIdempotencyStore.create(proxied);
            Claim claim = newClaim();
            behindProxy.claim(claim);
            proxy.silenceRequest(keyOf(claim));

            assertThat(outcomesOf(start(1, () -> behindProxy.complete(claim.owner(), RESULT))))
                    .containsExactly(true);
            assertThat(proxy.isWaitingToDrop()).isFalse();
        }
    }

    @Test
    void connectionsToAPrimaryThatSteppedDownAreLeft() {
        try (Valkey successor = Valkey.start()) {
            outcomesOf(start(16, () -> store.claimAll(claims(20))));
            server.ask(admin -> admin.replicaof("127.0.0.1", Ports.reserve()));
            address.set(successor.address());

            store.claimAll(claims(3));

            assertThat(successor.ask(Jedis::dbSize)).isEqualTo(3);
        }
    }

    @Test
    void callsShareTheConnectionsOfAServerThatTakesNoMore() {
        store.claim(newClaim());
        server.ask(admin -> admin.configSet("maxclients", "1"));

        assertThat(outcomesOf(start(32, () -> store.claim(newClaim()).kind()))).containsOnly(Kind.STARTED);
    }

    @Test
    void aResultForWhichTheServerHangsUpIsTooLargeAndNoOutage() {
        server.ask(admin -> admin.configSet("proto-max-bulk-len", "1mb"));
        Claim claim = newClaim();
        store.claim(claim);

        assertThatThrownBy(() -> store.complete(claim.owner(), new byte[2 << 20]))
                .isInstanceOf(ResultTooLargeException.class);
    }

    @Test
    void aMissingPasswordIsNamed() {
        server.ask(admin -> admin.configSet("requirepass", "secret"));

        assertThatThrownBy(() -> store.claim(newClaim())).hasMessageContaining("NOAUTH");
    }

    @Test
    void aClientWithoutAnAddressIsToldSo() {
        try (RedisClient nowhere = RedisClient.create(resources)) {
            assertThatThrownBy(() -> LettuceIdempotencyStore.create(nowhere).claim(newClaim()))
                    .hasMessageContaining("RedisURI");
        }
    }
}
