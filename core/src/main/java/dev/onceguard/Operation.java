package dev.onceguard;

import org.jspecify.annotations.Nullable;

/**
 * Work that should happen once per key.
 *
 * @param <T> the type of its result
 * @param <X> the checked exception that it may throw
 */
@FunctionalInterface
public interface Operation<T extends @Nullable Object, X extends Exception> {

    /**
     * Does the work. Return a refusal that should replay, such as a declined card, as a value.
     *
     * @throws X to fail this attempt, so that the same payload may run again
     */
    T run(Reservation reservation) throws X;
}
