package dev.onceguard;

import org.jspecify.annotations.Nullable;

/**
 * A part of an operation whose result later attempts get back, usually a call to another service.
 *
 * @param <T> the type of its result
 * @param <X> the checked exception that it may throw
 * @see Reservation#step
 */
@FunctionalInterface
public interface Step<T extends @Nullable Object, X extends Exception> {

    /**
     * Does the work.
     *
     * @param downstreamKey the idempotency key to send along, the same in every attempt
     * @throws X to leave the step undone
     */
    T run(String downstreamKey) throws X;
}
