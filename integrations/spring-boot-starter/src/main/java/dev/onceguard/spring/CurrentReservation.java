package dev.onceguard.spring;

import static java.util.Objects.requireNonNull;

import dev.onceguard.Reservation;
import dev.onceguard.spring.internal.Reservations;
import dev.onceguard.spring.internal.reactive.Place;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** Gives an {@link Idempotent} method its reservation, for {@link Reservation#downstreamKey} and its attempt. */
public final class CurrentReservation {

    private CurrentReservation() {}

    /**
     * Returns the reservation of the innermost annotated method on this thread, or in this Kotlin coroutine. It is empty outside one, and in a call
     * that runs unguarded for want of a key. The starter ends the reservation, so do not close it.
     */
    public static Optional<Reservation> get() {
        return Reservations.current();
    }

    /**
     * Like {@link #get}, for the operators of a {@code Mono}, which run on any thread. It reads the Reactor context, where the
     * reservation stands under the key {@code Reservation.class}. A unit test can put one there.
     */
    public static Mono<Reservation> mono() {
        return Place.currentReservation();
    }

    /**
     * For a unit test: runs code that calls {@link #get} with this reservation, such as one from the testkit's {@code TestGuard}.
     * It guards nothing, and does not end the reservation.
     */
    public static <T extends @Nullable Object> T callWith(Reservation reservation, Callable<T> code) throws Exception {
        Runnable hide = Reservations.show(requireNonNull(reservation, "reservation"));
        try {
            return code.call();
        } finally {
            hide.run();
        }
    }
}
