package dev.onceguard.testkit;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.internal.runtime.GuardRuntime;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.testkit.internal.handle.SimulatedGuards;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/** A real guard for unit tests, with its records in memory and a clock that only the test moves. Thread-safe. */
public final class TestGuard {

    private static final Instant START = Instant.parse("2030-01-01T00:00:00Z");
    private static final IdempotencyScope SCOPE = IdempotencyScope.of("onceguard.test");

    private final MovedScheduler time = new MovedScheduler();
    private final Map<Reservation, Supplier<Outcome>> claims = new ConcurrentHashMap<>();
    private final IdempotencyGuard guard;
    private final IdempotencyGuard neverJoined;

    private TestGuard() {
        GuardRuntime runtime = new GuardRuntime(time);
        GuardRuntime refusing = new GuardRuntime(time, TestGuard::unlessJoined);
        guard = SimulatedGuards.of(IdempotencyGuard.of(new MapStore(clock())), real -> runtime);
        neverJoined = SimulatedGuards.of(guard, real -> refusing);
    }

    /** Returns one with no records. */
    public static TestGuard create() {
        return new TestGuard();
    }

    /** The guard, with the default settings. Those from its {@code toBuilder()} share its records and its clock. */
    public IdempotencyGuard guard() {
        return guard;
    }

    /** The clock of its records, for code under test that needs the same time. */
    public InstantSource clock() {
        return () -> START.plusNanos(time.moved.get());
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
        time.moved.addAndGet(span.toNanos());
    }

    /** Returns the first attempt of a new key, for code that takes a reservation. */
    public Reservation reservation() {
        return reservationFrom(neverJoined);
    }

    /** Like {@link #reservation()}, for code that calls {@code completeIn} or {@code stepIn} with this store. Its record is kept there. */
    public Reservation reservation(IdempotencyStore store) {
        return reservationFrom(guard.using(store));
    }

    /**
     * Fails a {@link #reservation} and returns its next attempt, which has the same steps and downstream keys.
     *
     * @throws IllegalStateException if it has completed, was retried already, or came from elsewhere
     */
    public Reservation retry(Reservation reservation) {
        Supplier<Outcome> claim = claims.remove(reservation);
        if (claim == null) {
            throw new IllegalStateException("Only the latest attempt of a key from reservation() can be retried");
        }
        reservation.close();
        return begin(claim);
    }

    private Reservation reservationFrom(IdempotencyGuard granting) {
        IdempotencyKey key = IdempotencyKey.of(UUID.randomUUID().toString());
        return begin(() -> granting.begin(SCOPE, key, PayloadFingerprint.none()));
    }

    private Reservation begin(Supplier<Outcome> claim) {
        if (claim.get() instanceof Outcome.Started started) {
            claims.put(started.reservation(), claim);
            return started.reservation();
        }
        throw new IllegalStateException("The reservation has completed, so a retry would only be replayed");
    }

    private static IdempotencyStore unlessJoined(IdempotencyStore store) {
        if (store.joinsTransaction()) {
            throw new IllegalStateException("This reservation's record is in memory, so it cannot commit with a"
                    + " transaction. Make it with reservation(store), on the store that the code joins.");
        }
        return store;
    }
}
