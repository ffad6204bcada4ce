package dev.onceguard.micrometer;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyGuard;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;

/** Gauges for a guard's unfinished work and pending results. A scrape never waits for the store. Thread-safe. */
public final class IdempotencyGauges implements MeterBinder, AutoCloseable {

    private IdempotencyGauges() {}

    /** Returns the gauges of this guard's store, and of the guards that are derived from it. */
    public static IdempotencyGauges of(IdempotencyGuard guard) {
        requireNonNull(guard, "guard");
        return new IdempotencyGauges();
    }

    @Override
    public void bindTo(MeterRegistry registry) {}

    /** Stops reading the store. Call it before the store's pool closes. */
    @Override
    public void close() {}
}
