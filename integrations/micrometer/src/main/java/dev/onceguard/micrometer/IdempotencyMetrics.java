package dev.onceguard.micrometer;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyEvent;
import dev.onceguard.IdempotencyEvent.Kind;
import dev.onceguard.IdempotencyListener;
import dev.onceguard.store.IdempotencyStore.Stage;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.util.Collections;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;

/**
 * Reports how a guard's calls end. No tag holds a key or a caller. Thread-safe.
 *
 * <pre>{@code
 * IdempotencyGuard guard = IdempotencyGuard.builder(store).listener(IdempotencyMetrics.of(registry)).build();
 * }</pre>
 */
public final class IdempotencyMetrics implements IdempotencyListener {

    /** Every listener on a store hears of an expiry, and several may feed one counter. */
    private static final Map<IdempotencyEvent, Set<Counter>> COUNTED = Collections.synchronizedMap(new WeakHashMap<>());

    private final MeterRegistry registry;
    private final Map<Stage, Counter> expiries = new EnumMap<>(Stage.class);
    private final Map<Kind, Timer> calls = new EnumMap<>(Kind.class);
    private final Map<Kind, Counter> alarms = new EnumMap<>(Kind.class);

    /** All are registered at once, since an alert cannot see the first increment of a meter that was absent. */
    private IdempotencyMetrics(MeterRegistry registry) {
        this.registry = registry;
        for (Kind kind : EnumSet.complementOf(
                EnumSet.of(Kind.RECORDED_LATE, Kind.ABANDONED, Kind.RESOLVED, Kind.EXPIRED_UNFINISHED))) {
            calls.put(
                    kind,
                    Timer.builder("onceguard.calls")
                            .description("Guarded calls, from their start to their end")
                            .tag("outcome", kind.name().toLowerCase(Locale.ROOT))
                            .register(registry));
        }
        count(Kind.LOST, "onceguard.reservations.lost", "Operations that ran while another owner took their key");
        count(Kind.UNRECORDED, "onceguard.results.unrecorded", "Results that the store failed to take at once");
        count(Kind.RECORDED_LATE, "onceguard.results.late", "Unrecorded results that reached the store later");
        count(
                Kind.ABANDONED,
                "onceguard.results.abandoned",
                "Unrecorded results that never will, so that a retry runs again");
        for (Stage stage : EnumSet.complementOf(EnumSet.of(Stage.RUNNING))) {
            expiries.put(
                    stage,
                    Counter.builder("onceguard.unfinished.expired")
                            .description("Records that expired unfinished, so that their keys count as new")
                            .tags(Tags.of(IdempotencyGauges.tagOf(stage)))
                            .register(registry));
        }
    }

    /** Returns a listener whose meters are in this registry. Several guards may share it. */
    public static IdempotencyMetrics of(MeterRegistry registry) {
        return new IdempotencyMetrics(requireNonNull(registry, "registry"));
    }

    @Override
    public void onEvent(IdempotencyEvent event) {
        Timer timer = calls.get(event.kind());
        if (timer != null) {
            timer.record(event.duration());
        }
        Counter counter = alarms.get(event.kind());
        if (counter != null) {
            counter.increment();
        }
        Counter expired = event.stage().map(expiries::get).orElse(null);
        if (expired != null
                && COUNTED.computeIfAbsent(event, unused -> new HashSet<>()).add(expired)) {
            expired.increment();
        }
    }

    private void count(Kind kind, String name, String description) {
        alarms.put(kind, Counter.builder(name).description(description).register(registry));
    }
}
