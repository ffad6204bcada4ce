package dev.onceguard.internal.runtime;

/**
 * Runs a guard's calls in a process that the testkit makes up. A guard takes it from a store that is one, in {@code using}, and
 * passes it on to the guards that are derived from it.
 */
public interface Simulation {

    Simulation NONE = real -> real;

    /** The runtime for a call that the current thread makes. */
    GuardRuntime inPlaceOf(GuardRuntime real);
}
