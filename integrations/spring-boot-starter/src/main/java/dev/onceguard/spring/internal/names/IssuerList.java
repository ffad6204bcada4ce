package dev.onceguard.spring.internal.names;

import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import java.math.BigInteger;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * The issuers that have longer scopes for one operation, so that an operator who knows only a caller and a key needs no scan.
 *
 * <p>A store cannot list keys, so the entries form a binary tree: an issuer takes the first free place along the bits of its hash.
 * Among thousands of tenants a new one then costs a dozen reads, and two seldom want the same place.
 */
final class IssuerList {

    private static final String ROOT = "listed/";

    private final IdempotencyScope registrations;
    private final PerDatabase<Set<String>> listed;

    IssuerList(IdempotencyScope registrations, Duration recheck) {
        this.registrations = registrations;
        this.listed = new PerDatabase<>(recheck);
    }

    void add(Registry registry, String issuer) {
        Set<String> known = listed.get(registry, last -> ConcurrentHashMap.newKeySet());
        if (known.contains(issuer)) {
            return;
        }
        BigInteger bits = new BigInteger(Digests.hex(List.of(issuer), 16), 16);
        StringBuilder place = new StringBuilder(ROOT);
        for (int bit = 0; !takes(registry, place.toString(), issuer); bit++) {
            place.append(bits.testBit(bit) ? '1' : '0');
        }
        registry.whenDurable(() -> known.add(issuer));
    }

    List<String> read(Registry registry) {
        return from(registry, ROOT).distinct().toList();
    }

    private boolean takes(Registry registry, String place, String issuer) {
        return issuer.equals(registry.putIfAbsent(registrations, IdempotencyKey.of(place), issuer)
                .text());
    }

    private Stream<String> from(Registry registry, String place) {
        Registry.Entry entry = registry.find(registrations, IdempotencyKey.of(place));
        return entry == null
                ? Stream.empty()
                : Stream.concat(
                        Stream.ofNullable(entry.text()),
                        Stream.of("0", "1").flatMap(bit -> from(registry, place + bit)));
    }
}
