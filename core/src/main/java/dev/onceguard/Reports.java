package dev.onceguard;

import static java.lang.System.Logger.Level.WARNING;

import dev.onceguard.IdempotencyEvent.Kind;
import dev.onceguard.IdempotencyListener.Span;
import dev.onceguard.internal.Log;
import dev.onceguard.internal.runtime.GuardRuntime;
import dev.onceguard.store.RecordId;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Tells the listeners of one call. With none, it keeps nothing. */
final class Reports {

    private final List<IdempotencyListener> listeners;
    private final GuardRuntime runtime;
    private final long calledAt;
    private final Map<RecordId, IdempotencyScope> scopes;
    private final Map<RecordId, List<Span>> spans;

    Reports(List<IdempotencyListener> listeners, GuardRuntime runtime, long calledAt) {
        this.listeners = listeners;
        this.runtime = runtime;
        this.calledAt = calledAt;
        this.scopes = listeners.isEmpty() ? Map.of() : new ConcurrentHashMap<>(2);
        this.spans = listeners.isEmpty() ? Map.of() : new ConcurrentHashMap<>(2);
    }

    /** Comes before all else about the record. */
    void expect(RecordId id, IdempotencyScope scope) {
        if (!listeners.isEmpty()) {
            scopes.put(id, scope);
        }
    }

    /** From here on an event is sure to come, and to end the spans. */
    void begin(RecordId id) {
        IdempotencyScope scope = scopes.get(id);
        if (scope == null) {
            return;
        }
        List<Span> begun = new ArrayList<>();
        for (IdempotencyListener listener : listeners) {
            heed(listener, () -> {
                Span span = listener.onCall(scope, id.toString());
                if (span != null) {
                    begun.add(span);
                }
            });
        }
        if (!begun.isEmpty()) {
            spans.put(id, begun);
        }
    }

    /** Returns the task that leaves the spans again. */
    Runnable enter(RecordId id) {
        List<Span> open = spans.get(id);
        if (open == null) {
            return () -> {};
        }
        List<Runnable> exits = new ArrayList<>();
        open.forEach(span -> heed(span, () -> exits.add(0, span.enter())));
        return () -> exits.forEach(exit -> heed(exit, exit));
    }

    void report(RecordId id, Kind kind, int attempt) {
        IdempotencyScope scope = scopes.get(id);
        if (scope == null) {
            return;
        }
        IdempotencyEvent event =
                new IdempotencyEvent(kind, id, scope, attempt, Duration.ofNanos(runtime.now() - calledAt));
        listeners.forEach(listener -> heed(listener, () -> listener.onEvent(event)));
        List<Span> open = spans.remove(id);
        if (open != null) {
            open.forEach(span -> heed(span, () -> span.end(event)));
        }
    }

    private static void heed(Object listener, Runnable call) {
        try {
            call.run();
        } catch (Throwable e) {
            Log.write(WARNING, "The listener " + listener.getClass().getName() + " threw", e);
        }
    }
}
