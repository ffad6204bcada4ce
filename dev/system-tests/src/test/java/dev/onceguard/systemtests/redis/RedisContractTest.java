package dev.onceguard.systemtests.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.testkit.IdempotencyStoreContract;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import redis.clients.jedis.Jedis;

/** The contract on each client and each kind of server, where time passes by moving the stored instants back. */
@ParameterizedClass(name = "{0} through {1}")
@MethodSource("setUps")
class RedisContractTest extends IdempotencyStoreContract {

    /** Leaves the keys' own expiry alone, so that the scripts also meet expired records that are not yet dropped. */
    static final String SHIFT = """
            for _, key in ipairs(redis.call('KEYS', '*')) do
              if redis.call('TYPE', key).ok == 'hash' then
                for _, field in ipairs({'startedAt', 'leaseEndsAt', 'expiresAt'}) do
                  redis.call('HINCRBY', key, field, ARGV[1])
                end
              else
                local a, b, c = struct.unpack('>ddd', redis.call('GETRANGE', key, 14, 37))
                redis.call('SETRANGE', key, 14, struct.pack('>ddd', a + ARGV[1], b + ARGV[1], c + ARGV[1]))
              end
            end
            """;

    private static final Map<Deployment, Deployment.Running> SERVERS = new EnumMap<>(Deployment.class);
    private static final Map<Deployment, Clients> CLIENTS = new EnumMap<>(Deployment.class);

    private final Deployment.Running servers;
    private final Clients clients;
    private final RedisLibrary library;

    RedisContractTest(Deployment deployment, RedisLibrary library) {
        this.servers = SERVERS.computeIfAbsent(deployment, Deployment::start);
        this.clients = CLIENTS.computeIfAbsent(deployment, unused -> new Clients(servers.endpoint()));
        this.library = library;
    }

    static Stream<Arguments> setUps() {
        return Stream.of(Deployment.values())
                .flatMap(servers -> Stream.of(RedisLibrary.values()).map(library -> Arguments.of(servers, library)));
    }

    @AfterAll
    static void stop() {
        CLIENTS.values().forEach(Clients::close);
        SERVERS.values().forEach(Deployment.Running::close);
    }

    @Test
    void whatItWritesReplaysThroughEveryClient() {
        byte[] result = new byte[256];
        for (int i = 0; i < result.length; i++) {
            result[i] = (byte) i;
        }
        run(createStore(), result);

        clients.forEach((reader, client) -> assertThat(run(client.store(), new byte[0]))
                .as("through %s", reader)
                .isEqualTo(result));
    }

    private static byte[] run(IdempotencyStore store, byte[] result) {
        return IdempotencyGuard.of(store)
                .run(
                        IdempotencyScope.of("Zoë"),
                        IdempotencyKey.of("k"),
                        PayloadFingerprint.none(),
                        ResultCodec.bytes(),
                        reservation -> result)
                .value();
    }

    /** The contract lets a store keep it to itself. */
    @Test
    void aRunsAgeIsTold() {
        IdempotencyGuard guard = IdempotencyGuard.builder(createStore())
                .lease(Duration.ofDays(1))
                .build();
        Supplier<Outcome> claim =
                () -> guard.begin(IdempotencyScope.of("ann"), IdempotencyKey.of("k"), PayloadFingerprint.none());
        Outcome.Started first = (Outcome.Started) claim.get();
        letTimePass(tick());

        assertThat(((Outcome.InProgress) claim.get()).age()).isBetween(tick(), tick().multipliedBy(2));
        first.reservation().close();
    }

    @Override
    protected IdempotencyStore createStore() {
        servers.primaries().forEach(primary -> primary.ask(Jedis::flushAll));
        return clients.of(library).store();
    }

    @Override
    protected void letTimePass(Duration span) {
        String header = servers.endpoint().kind() == Endpoint.Kind.CLUSTER ? "#!lua flags=allow-cross-slot-keys\n" : "";
        servers.primaries()
                .forEach(primary ->
                        primary.ask(admin -> admin.eval(header + SHIFT, 0, Long.toString(-span.toMillis()))));
    }

    @Override
    protected Duration tick() {
        return Duration.ofHours(1);
    }

    @Override
    protected boolean expiresByItself() {
        return true;
    }
}
