package dev.onceguard;

/**
 * Work that should happen once per key, and has no result.
 *
 * @param <X> the checked exception that it may throw
 */
@FunctionalInterface
public interface VoidOperation<X extends Exception> {

    /**
     * Does the work.
     *
     * @throws X to fail this attempt, so that the same payload may run again
     */
    void run(Reservation reservation) throws X;
}
