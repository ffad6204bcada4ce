package dev.onceguard.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import dev.onceguard.store.Claim;
import dev.onceguard.store.RecordId;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Keys, results and spans come back exactly as they went in. */
abstract class ValueContract extends OperatorContract {

    private static final IdempotencyScope SCOPE = IdempotencyScope.of("contract");
    private static final String EMOJI = Character.toString(0x1F600);

    @Test
    final void keysThatLookAlikeStayApart() {
        List<String> keys = List.of(
                "key",
                "KEY",
                "key ",
                " key",
                "key\0",
                "key\0a",
                "k\u00e9y",
                "ke\u0301y",
                "'; --%_\\",
                EMOJI,
                Character.toString(0x1F601),
                EMOJI.repeat(255),
                EMOJI.repeat(254) + "a");

        keys.forEach(key -> assertRun(false, SCOPE, key, key));
        keys.forEach(key -> assertRun(true, SCOPE, key, key));
    }

    @Test
    final void scopesThatLookAlikeStayApart() {
        String longest = EMOJI.repeat(255);
        List<IdempotencyScope> scopes = List.of(
                IdempotencyScope.of("ab"),
                IdempotencyScope.of("AB"),
                IdempotencyScope.of("ab "),
                IdempotencyScope.of("a", "b"),
                IdempotencyScope.of("a\0b"),
                IdempotencyScope.of(longest, Collections.nCopies(7, longest).toArray(String[]::new)));

        for (boolean replayed : new boolean[] {false, true}) {
            for (int i = 0; i < scopes.size(); i++) {
                assertRun(replayed, scopes.get(i), longest, "scope " + i);
            }
        }
    }

    @Test
    final void longestScopeAndKeyAreKeptWhole() {
        Attempt attempt = fresh();
        byte[] part = EMOJI.repeat(255).getBytes(UTF_8);
        ByteBuffer scope = ByteBuffer.allocate(8192);
        while (scope.hasRemaining()) {
            scope.putInt(part.length).put(part);
        }
        byte[] fingerprint = randomBytes(32);

        assertStarted(1, null, store().claim(Claim.of(attempt.owner(), scope.array(), part, fingerprint)));

        assertArrayEquals(scope.array(), recordOf(attempt).scope());
        assertArrayEquals(part, recordOf(attempt).key());
        assertArrayEquals(fingerprint, recordOf(attempt).fingerprint());
    }

    @Test
    final void idsThatDifferInOneBitStayApart() {
        Attempt first = running(fresh());
        for (int bit = 0; bit < 256; bit++) {
            byte[] id = first.id().bytes();
            id[bit / 8] ^= (byte) (1 << (bit % 8));
            running(fresh().withId(RecordId.of(id)));
        }
        assertHolds(first);
    }

    @Test
    final void idsThatDifferOnlyAsTextWouldIgnoreStayApart() {
        List<Attempt> attempts = Stream.of("aa", "AA", "aA", "a ", "a\0")
                .map(end -> RecordId.of(("a".repeat(30) + end).getBytes(UTF_8)))
                .map(id -> completed(fresh().withId(id)))
                .toList();

        attempts.forEach(this::assertReplays);
    }

    @Test
    final void resultsAndStepsMayHoldAnyByte() {
        byte[] everyByte = new byte[256];
        for (int i = 0; i < everyByte.length; i++) {
            everyByte[i] = (byte) i;
        }
        assertKept(everyByte);
        assertKept(new byte[] {0, 0});
        assertKept(new byte[] {' ', ' '});
    }

    @Test
    final void emptyResultIsNotAMissingOne() {
        assertKept(new byte[0]);
    }

    @Test
    final void mebibyteResultIsKeptWhole() {
        // The guard puts a tag before the largest result that it allows by default.
        assertKept(randomBytes((1 << 20) + 1));
    }

    @Test
    final void leaseAndRetentionMayLastACentury() throws Exception {
        Duration century = Duration.ofDays(36_525);
        Attempt owner = running(fresh().withLease(century).withRetention(century));
        assertLeaseEnds(century, owner);
        assertTrue(store().renew(owner.owner(), null));
        Duration passed = waitOutTicks();
        assertAbout(century.minus(passed), claim(rival(owner)).leaseLeft());

        assertTrue(complete(owner));

        assertLeaseEnds(passed, owner);
        store().purgeExpired(10);
        assertReplays(owner);
    }

    private void assertKept(byte[] bytes) {
        Attempt first = running(fresh());
        assertTrue(store().renew(first.owner(), bytes.clone()));
        assertTrue(store().fail(first.owner()));
        Attempt second = rival(first);
        assertStarted(2, bytes, claim(second));
        assertTrue(store().renew(second.owner(), STEPS));

        assertTrue(store().complete(second.owner(), bytes.clone()));

        assertReplay(bytes, claim(rival(first)));
        assertArrayEquals(bytes, recordOf(first).result());
    }

    private void assertRun(boolean replayed, IdempotencyScope scope, String key, String value) {
        Run<String> run = IdempotencyGuard.builder(store())
                .lease(ages())
                .retention(ages())
                .maxRunTime(Duration.ZERO)
                .build()
                .run(
                        scope,
                        IdempotencyKey.of(key),
                        PayloadFingerprint.none(),
                        ResultCodec.string(),
                        reservation -> value);
        assertEquals(replayed, run.replayed(), "replayed");
        assertEquals(value, run.value());
    }
}
