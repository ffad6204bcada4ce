package dev.onceguard.testkit.internal.handle;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.internal.runtime.GuardRuntime;
import dev.onceguard.internal.runtime.Simulation;
import dev.onceguard.store.ForwardingIdempotencyStore;
import dev.onceguard.store.IdempotencyStore;

/** Makes a guard, with its store and settings, run its calls in a simulated process. */
public final class SimulatedGuards {

    /** A guard has no public way to take a simulation but from a store. */
    private static final class Carrier extends ForwardingIdempotencyStore implements Simulation {
        private final Simulation simulation;

        Carrier(IdempotencyStore store, Simulation simulation) {
            super(store);
            this.simulation = simulation;
        }

        @Override
        public GuardRuntime inPlaceOf(GuardRuntime real) {
            return simulation.inPlaceOf(real);
        }
    }

    private SimulatedGuards() {}

    public static IdempotencyGuard of(IdempotencyGuard guard, Simulation simulation) {
        return guard.using(new Carrier(guard.store(), simulation)).using(guard.store());
    }
}
