package dev.onceguard.spring;

import dev.onceguard.Reservation;
import dev.onceguard.spring.internal.Reservations;
import java.util.Optional;

/** Gives an {@link Idempotent} method its reservation, for {@link Reservation#downstreamKey} and its attempt. */
public final class CurrentReservation {

    private CurrentReservation() {}

    /**
     * Returns the reservation of the innermost annotated method on this thread. It is empty outside one, and in a call
     * that runs unguarded for want of a key. The starter ends the reservation, so do not close it.
     */
    public static Optional<Reservation> get() {
        return Reservations.current();
    }
}
