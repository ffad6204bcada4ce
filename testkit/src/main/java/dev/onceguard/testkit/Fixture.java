package dev.onceguard.testkit;

import static java.util.Objects.requireNonNull;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.ClaimResult.Kind;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.RecordState;
import dev.onceguard.store.StoredRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.BeforeEach;

/**
 * The store under test, and the words that the tests are written in.
 *
 * <p>A real clock cannot be stopped, so no test needs a one-tick span to be still running: what has to last is given
 * {@link #ages()}, and what has to end is given a tick and then waited out.
 */
abstract class Fixture {

    static final byte[] STEPS = {3, 0, -1, 7};

    private Random random = new Random(0);
    private @Nullable IdempotencyStore store;

    abstract IdempotencyStore createStore() throws Exception;

    abstract void letTimePass(Duration span) throws Exception;

    abstract Duration tick();

    abstract boolean expiresByItself();

    @BeforeEach
    final void startWithAnEmptyStore() throws Exception {
        random = new Random(0);
        store = createStore();
    }

    final IdempotencyStore store() {
        return requireNonNull(store, "createStore() returned null");
    }

    /** A span that no test outlasts. */
    final Duration ages() {
        return tick().multipliedBy(100).plusHours(10);
    }

    /** Lets a one-tick lease and the one-tick retention after it end, with half a tick to spare. */
    final Duration waitOutTicks() throws Exception {
        Duration span = tick().multipliedBy(5).dividedBy(2);
        letTimePass(span);
        return span;
    }

    final byte[] randomBytes(int length) {
        byte[] bytes = new byte[length];
        random.nextBytes(bytes);
        return bytes;
    }

    /** An attempt at a key that was never used. */
    final Attempt fresh() {
        return new Attempt(RecordId.of(randomBytes(32)), 0, random.nextLong(), ages(), ages().multipliedBy(2));
    }

    /** Another caller with the same key and payload. */
    final Attempt rival(Attempt attempt) {
        return fresh().withId(attempt.id());
    }

    final Attempt running(Attempt attempt) {
        assertStarted(1, null, claim(attempt));
        return attempt;
    }

    final Attempt completed(Attempt attempt) {
        assertTrue(complete(running(attempt)), "the owner completes");
        return attempt;
    }

    final Attempt failed(Attempt attempt) {
        assertTrue(store().fail(running(attempt).owner()), "the owner fails");
        return attempt;
    }

    /** Its lease is over after {@link #waitOutTicks()}, and its record lives on. */
    final Attempt lapsing() {
        return running(fresh().withLease(tick()));
    }

    /** Completed, and expired after {@link #waitOutTicks()}. */
    final Attempt expiring() {
        return completed(fresh().withRetention(tick()));
    }

    /** One record in each state, all expired after {@link #waitOutTicks()}. */
    final List<Attempt> expiringInEveryState() {
        return List.of(
                expiring(),
                failed(fresh().withRetention(tick())),
                running(fresh().withLease(tick()).withRetention(tick())));
    }

    final ClaimResult claim(Attempt attempt) {
        return store().claim(attempt.claim());
    }

    final boolean complete(Attempt attempt) {
        return store().complete(attempt.owner(), attempt.result());
    }

    final StoredRecord recordOf(Attempt attempt) {
        return store().find(attempt.id()).orElseThrow(() -> new AssertionError("The record is missing"));
    }

    final void assertAbsent(Attempt attempt) {
        assertEquals(Optional.empty(), store().find(attempt.id()));
    }

    final void assertHolds(Attempt attempt) {
        StoredRecord record = recordOf(attempt);
        assertEquals(RecordState.IN_PROGRESS, record.state());
        assertEquals(attempt.token(), record.token(), "token");
        assertEquals(
                Kind.IN_PROGRESS, store().claim(rivalWithPayloadOf(attempt)).kind());
    }

    final void assertReplays(Attempt attempt) {
        assertReplay(attempt.result(), store().claim(rivalWithPayloadOf(attempt)));
    }

    /** Neither complete, fail nor renew is accepted from this attempt, and none of them changes the record. */
    final void assertPowerless(Attempt attempt) {
        Optional<String> before = store().find(attempt.id()).map(Fixture::describe);
        assertFalse(store().renew(attempt.owner(), STEPS), "renew without ownership");
        assertFalse(store().fail(attempt.owner()), "fail without ownership");
        assertFalse(complete(attempt), "complete without ownership");
        assertEquals(before, store().find(attempt.id()).map(Fixture::describe));
    }

    /** For spans that the store works out from one reading of its clock. */
    final void assertSpan(Duration expected, Instant from, Instant to) {
        assertWithin(expected, expected, Duration.between(from, to));
    }

    final void assertWithin(Duration least, Duration most, Duration actual) {
        Duration tolerance = tick().dividedBy(8);
        assertTrue(
                actual.compareTo(least.minus(tolerance)) >= 0 && actual.compareTo(most.plus(tolerance)) <= 0,
                () -> "Expected a span from " + least + " to " + most + ", but it is " + actual);
    }

    /** For spans that also hold however long the test itself has taken. */
    final void assertAbout(Duration expected, Duration actual) {
        Duration slowness = Duration.ofMinutes(5);
        assertWithin(expected.minus(slowness), expected.plus(slowness), actual);
    }

    static void assertStarted(int attempt, byte @Nullable [] steps, ClaimResult answer) {
        assertEquals(Kind.STARTED, answer.kind());
        assertEquals(attempt, answer.attempt(), "attempt");
        assertArrayEquals(steps, answer.result(), "inherited steps");
    }

    static void assertReplay(byte[] result, ClaimResult answer) {
        assertEquals(Kind.REPLAY, answer.kind());
        assertArrayEquals(result, answer.result(), "replayed result");
    }

    /** All that can change in a record. Instants count from its start, since letting time pass may move them all. */
    static String describe(StoredRecord record) {
        return describeWithoutTimes(record) + ", lease ends at "
                + Duration.between(record.startedAt(), record.leaseEndsAt()) + ", expires at "
                + Duration.between(record.startedAt(), record.expiresAt());
    }

    static String describeWithoutTimes(StoredRecord record) {
        return record + ", token " + record.token() + ", fingerprint " + hex(record.fingerprint()) + ", result "
                + hex(record.result());
    }

    static String hex(byte @Nullable [] bytes) {
        return bytes == null ? "null" : "0x" + HexFormat.of().formatHex(bytes);
    }

    private Claim rivalWithPayloadOf(Attempt attempt) {
        return attempt.withToken(random.nextLong()).claim();
    }
}
