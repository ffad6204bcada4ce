package dev.onceguard.lettuce;

import static org.awaitility.Awaitility.await;

import dev.onceguard.store.Claim;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.testservers.Valkey;
import io.lettuce.core.RedisURI;
import io.lettuce.core.cluster.SlotHash;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Claims, threads and what a server counts. */
final class Fixtures {

    static final byte[] RESULT = {1, 0, -1};

    private static final Random RANDOM = new Random(1);

    private Fixtures() {}

    static RedisURI uriOf(Valkey server) {
        return RedisURI.create("127.0.0.1", server.address().getPort());
    }

    static synchronized Claim newClaim() {
        byte[] id = new byte[32];
        RANDOM.nextBytes(id);
        Ownership owner = Ownership.of(RecordId.of(id), RANDOM.nextLong(), Duration.ofHours(1), Duration.ofHours(2));
        return Claim.of(owner, new byte[] {0, 0, 0, 1, 's'}, new byte[] {'k'}, new byte[32]);
    }

    static List<Claim> claims(int count) {
        return Stream.generate(Fixtures::newClaim).limit(count).toList();
    }

    static String keyOf(Claim claim) {
        return "onceguard:" + claim.id();
    }

    /** A claim for one of a cluster's primaries, which share the slots evenly and in order. */
    static Claim claimOn(int primary, int primaries) {
        return Stream.generate(Fixtures::newClaim)
                .filter(claim -> SlotHash.getSlot(keyOf(claim)) * primaries / SlotHash.SLOT_COUNT == primary)
                .findFirst()
                .orElseThrow();
    }

    /** Makes each call on a thread of its own. Its future fails if it has not ended after 25 seconds. */
    static <T> List<CompletableFuture<T>> start(int count, Supplier<T> call) {
        return Stream.generate(() -> CompletableFuture.supplyAsync(call, work -> new Thread(work).start())
                        .orTimeout(25, TimeUnit.SECONDS))
                .limit(count)
                .toList();
    }

    static <T> List<T> outcomesOf(List<CompletableFuture<T>> calls) {
        return calls.stream().map(CompletableFuture::join).toList();
    }

    /** A number from INFO. */
    static long count(Valkey server, String field) {
        return server.ask(admin -> admin.info())
                .lines()
                .filter(line -> line.startsWith(field + ":"))
                .mapToLong(line -> Long.parseLong(line.substring(field.length() + 1)))
                .sum();
    }

    /** The connections that Lettuce has open to the server, if its client is named "shop". */
    static long connectionsTo(Valkey server) {
        return server.ask(admin -> admin.clientList())
                .lines()
                .filter(line -> line.contains(" name=shop "))
                .count();
    }

    static void eventually(BooleanSupplier condition) {
        await().pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(10))
                .atMost(Duration.ofSeconds(20))
                .until(condition::getAsBoolean);
    }
}
