package dev.onceguard.testkit;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.internal.runtime.GuardRuntime;
import dev.onceguard.testkit.internal.handle.SimulatedGuards;
import dev.onceguard.testkit.internal.node.StillScheduler;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/** A real guard for unit tests, with its records in memory and a clock that only the test moves. It starts no thread. */
public final class TestGuard {

    private static final Instant START = Instant.parse("2030-01-01T00:00:00Z");
    private static final IdempotencyScope SCOPE = IdempotencyScope.of("onceguard.test");

    private final StillScheduler time = new StillScheduler();
    private final AtomicInteger made = new AtomicInteger();
    private final Map<Reservation, IdempotencyKey> keys = new ConcurrentHashMap<>();
    private final IdempotencyGuard guard;

    private TestGuard() {
        GuardRuntime runtime = new GuardRuntime(time);
        guard = SimulatedGuards.of(IdempotencyGuard.of(new MapStore(clock())), real -> runtime);
    }

    /** Returns one with no records. */
    public static TestGuard create() {
        return new TestGuard();
    }

    /** The guard, with the default settings. Those from its {@code toBuilder()} share its records and its clock. */
    public IdempotencyGuard guard() {
        return guard;
    }

    /** The clock, for code under test that needs the same time. A call that waits for a result moves it, and does not sleep. */
    public InstantSource clock() {
        return () -> START.plusNanos(time.now());
    }

    /**
     * Lets time pass. Nothing is renewed meanwhile, so a lease runs out as it does when its process is paused or dead.
     *
     * @throws IllegalArgumentException if the span is negative
     */
    public void advance(Duration span) {
        if (span.isNegative()) {
            throw new IllegalArgumentException("The clock only goes forward, but the span is " + span);
        }
        time.sleep(span.toNanos());
    }

    /** Returns the first attempt of a new key, for code that takes a reservation. */
    public Reservation reservation() {
        return begin(IdempotencyKey.of("key-" + made.incrementAndGet()));
    }

    /**
     * Fails a {@link #reservation} and returns its next attempt, which has the same steps and downstream keys.
     *
     * @throws IllegalStateException if it has completed, was retried already, or came from elsewhere
     */
    public Reservation retry(Reservation reservation) {
        IdempotencyKey key = keys.remove(reservation);
        if (key == null) {
            throw new IllegalStateException("Only the latest attempt of a key from reservation() can be retried");
        }
        reservation.close();
        return begin(key);
    }

    private Reservation begin(IdempotencyKey key) {
        if (guard.begin(SCOPE, key, PayloadFingerprint.none()) instanceof Outcome.Started started) {
            keys.put(started.reservation(), key);
            return started.reservation();
        }
        throw new IllegalStateException("The reservation has completed, so a retry would only be replayed");
    }
}
