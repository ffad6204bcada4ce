package dev.onceguard.micrometer;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.store.IdempotencyStore.Backlog;
import dev.onceguard.store.IdempotencyStore.Stage;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.TimeGauge;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.function.ToDoubleFunction;

/**
 * Gauges for a guard's {@linkplain IdempotencyGuard#backlog unfinished work} and pending results. Thread-safe.
 *
 * <p>A scrape never waits for the store. The first one starts a thread that reads it, until the scrapes stop. What is not known is
 * NaN, and a store that cannot count its records has no gauges for them.
 */
public final class IdempotencyGauges implements MeterBinder, AutoCloseable {

    private static final Duration PAUSE = Duration.ofSeconds(5);

    private final IdempotencyGuard guard;
    private final Tags tags;
    private final List<Runnable> removals = new CopyOnWriteArrayList<>();
    private final BacklogWatch watch;

    IdempotencyGauges(IdempotencyGuard guard, Tags tags, Duration pause, LongSupplier nanos) {
        this.guard = requireNonNull(guard, "guard");
        this.tags = tags;
        this.watch = new BacklogWatch(guard::backlog, () -> removals.forEach(Runnable::run), pause, nanos);
    }

    /** Returns the gauges of this guard's store, and of the guards that are derived from it. */
    public static IdempotencyGauges of(IdempotencyGuard guard) {
        return of(guard, Tags.empty());
    }

    /** Like {@link #of(IdempotencyGuard)}, with tags that tell several stores in one registry apart. */
    public static IdempotencyGauges of(IdempotencyGuard guard, Iterable<Tag> tags) {
        return new IdempotencyGauges(guard, Tags.of(tags), PAUSE, System::nanoTime);
    }

    @Override
    public void bindTo(MeterRegistry registry) {
        Gauge.builder("onceguard.results.pending", guard::pendingResults)
                .description("Results that wait in this process for the store to take them")
                .tags(tags)
                .register(registry);
        for (Stage stage : Stage.values()) {
            List<Meter> meters = List.of(
                    Gauge.builder("onceguard.unfinished", () -> read(backlog -> (double) backlog.count(stage)))
                            .description("Unfinished records in the store. Every node reports the same.")
                            .tags(tags.and(tagOf(stage)))
                            .register(registry),
                    TimeGauge.builder(
                                    "onceguard.unfinished.oldest",
                                    () -> read(backlog ->
                                            (double) backlog.oldest(stage).toMillis()),
                                    TimeUnit.MILLISECONDS)
                            .description("How long ago the oldest unfinished record first started")
                            .tags(tags.and(tagOf(stage)))
                            .register(registry));
            removals.add(() -> meters.forEach(registry::remove));
        }
    }

    /** Stops reading the store, after the count that may be under way. Call it before the store's pool closes. */
    @Override
    public void close() {
        watch.close();
    }

    static Tag tagOf(Stage stage) {
        return Tag.of("stage", stage.name().toLowerCase(Locale.ROOT));
    }

    private double read(ToDoubleFunction<Backlog> value) {
        Backlog backlog = watch.latest();
        return backlog == null ? Double.NaN : value.applyAsDouble(backlog);
    }
}
