package dev.onceguard.spring;

import dev.onceguard.Reservation;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.Optional;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;

/** Gives an {@link Idempotent} method its reservation, for {@link Reservation#downstreamKey} and its attempt. */
public final class CurrentReservation {

    private static final ThreadLocal<@Nullable Reservation> CURRENT = new ThreadLocal<>();

    private CurrentReservation() {}

    /**
     * Returns the reservation of the innermost annotated method on this thread. It is empty outside one, and in a call
     * that runs unguarded for want of a key. The starter ends the reservation, so do not close it.
     */
    public static Optional<Reservation> get() {
        return Optional.ofNullable(CURRENT.get());
    }

    static @Nullable Object proceed(MethodInvocation invocation, @Nullable Reservation reservation) throws Exception {
        Reservation outer = CURRENT.get();
        CURRENT.set(reservation);
        try {
            return invocation.proceed();
        } catch (Exception | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new UndeclaredThrowableException(e);
        } finally {
            if (outer == null) {
                CURRENT.remove();
            } else {
                CURRENT.set(outer);
            }
        }
    }
}
