package dev.onceguard.micrometer;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyEvent;
import dev.onceguard.IdempotencyListener;
import dev.onceguard.IdempotencyScope;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.util.Locale;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Puts the observation {@code onceguard.call} around each call, which is the current one while the operation runs. It holds the
 * record's id, and no key or caller. Thread-safe.
 */
public final class IdempotencyObservations implements IdempotencyListener {

    private static final String OUTCOME = "outcome";

    private record Observed(Observation observation) implements Span {

        @Override
        public Runnable enter() {
            return observation.openScope()::close;
        }

        @Override
        public void end(IdempotencyEvent event) {
            observation
                    .lowCardinalityKeyValue(OUTCOME, event.kind().name().toLowerCase(Locale.ROOT))
                    .highCardinalityKeyValue("onceguard.attempt", Integer.toString(event.attempt()))
                    .stop();
        }
    }

    private final ObservationRegistry registry;

    private IdempotencyObservations(ObservationRegistry registry) {
        this.registry = registry;
    }

    /** Returns a listener that observes in this registry. Several guards may share it. */
    public static IdempotencyObservations of(ObservationRegistry registry) {
        return new IdempotencyObservations(requireNonNull(registry, "registry"));
    }

    @Override
    public @Nullable Span onCall(IdempotencyScope scope, String id) {
        if (registry.isNoop()) {
            return null;
        }
        return new Observed(Observation.createNotStarted("onceguard.call", registry)
                .lowCardinalityKeyValue(OUTCOME, "unknown")
                .highCardinalityKeyValue("onceguard.id", id)
                .start());
    }

    @Override
    public Supplier<Runnable> captureContext() {
        Observation parent = registry.getCurrentObservation();
        return () -> parent == null ? () -> {} : parent.openScope()::close;
    }

    @Override
    public void onEvent(IdempotencyEvent event) {}
}
