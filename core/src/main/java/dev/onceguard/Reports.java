package dev.onceguard;

import static java.lang.System.Logger.Level.WARNING;
import static java.util.Objects.requireNonNull;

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
import java.util.function.Supplier;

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

    /** Returns the task in what the listeners know of the calling thread, for another thread to run. */
    Runnable carry(Runnable task) {
        List<Supplier<Runnable>> contexts = new ArrayList<>();
        listeners.forEach(listener -> heed(listener, () -> contexts.add(listener.captureContext())));
        return () -> {
            Runnable leave = enterAll(contexts);
            try {
                task.run();
            } finally {
                leave.run();
            }
        };
    }

    /** An event ends the spans, or else {@link #endSpans} does. */
    void begin(RecordId id) {
        IdempotencyScope scope = scopes.get(id);
        if (scope == null) {
            return;
        }
        String hex = id.toString();
        List<Span> begun = new ArrayList<>();
        for (IdempotencyListener listener : listeners) {
            heed(listener, () -> {
                Span span = listener.onCall(scope, hex);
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
        return open == null
                ? () -> {}
                : enterAll(open.stream()
                        .<Supplier<Runnable>>map(span -> span::enter)
                        .toList());
    }

    private static Runnable enterAll(List<Supplier<Runnable>> contexts) {
        List<Runnable> exits = new ArrayList<>();
        contexts.forEach(context -> heed(context, () -> exits.add(0, context.get())));
        return () -> exits.forEach(exit -> heed(exit, exit));
    }

    void report(RecordId id, Kind kind, int attempt) {
        if (!scopes.containsKey(id)) {
            return;
        }
        IdempotencyEvent event = eventOf(id, kind, attempt);
        listeners.forEach(listener -> heed(listener, () -> listener.onEvent(event)));
        end(id, event);
    }

    /** For a call that has thrown, and so has no event for some of its keys. */
    void endSpans() {
        spans.keySet().forEach(id -> end(id, eventOf(id, Kind.FAILED, 0)));
    }

    private IdempotencyEvent eventOf(RecordId id, Kind kind, int attempt) {
        return new IdempotencyEvent(
                kind, id, requireNonNull(scopes.get(id)), attempt, Duration.ofNanos(runtime.now() - calledAt));
    }

    private void end(RecordId id, IdempotencyEvent event) {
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
