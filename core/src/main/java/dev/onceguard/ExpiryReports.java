package dev.onceguard;

import static java.lang.System.Logger.Level.INFO;
import static java.lang.System.Logger.Level.WARNING;

import dev.onceguard.IdempotencyEvent.Kind;
import dev.onceguard.internal.Log;
import dev.onceguard.internal.attempt.Hold;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.IdempotencyStore.Expiries;
import dev.onceguard.store.IdempotencyStore.Stage;
import dev.onceguard.store.Rule;
import dev.onceguard.store.StoredRecord;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.Consumer;

/** Reports a store's expired work. That belongs to no one guard, so each listener of any guard on the store hears of it once. */
final class ExpiryReports implements Consumer<StoredRecord> {

    /** Weak, since guards may come and go with requests. */
    private final Set<IdempotencyListener> listeners =
            Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

    static void subscribe(IdempotencyStore store, List<IdempotencyListener> listeners) {
        store.unwrap(Expiries.class)
                .ifPresent(expiries -> expiries.watcher(ExpiryReports.class, ExpiryReports::new)
                        .listeners
                        .addAll(listeners));
    }

    @Override
    public void accept(StoredRecord expired) {
        if (SharedBacklog.ID.equals(expired.id()) || Hold.wasReleased(expired)) {
            return;
        }
        Stage stage = Rule.stage(expired, expired.expiresAt()).orElseThrow();
        Log.write(
                stage == Stage.FAILED ? INFO : WARNING,
                "Record " + expired.id() + " expired unfinished, " + stage + " in attempt " + expired.attempt()
                        + " of work that started at " + expired.startedAt() + ". Its key now counts as new.");
        IdempotencyEvent event = null;
        for (IdempotencyListener listener : new ArrayList<>(listeners)) {
            try {
                event = event != null ? event : eventOf(expired, stage);
                listener.onEvent(event);
            } catch (Throwable e) {
                Log.write(WARNING, "The listener " + listener.getClass().getName() + " missed an expiry", e);
            }
        }
    }

    private static IdempotencyEvent eventOf(StoredRecord expired, Stage stage) {
        return new IdempotencyEvent(
                Kind.EXPIRED_UNFINISHED,
                expired.id(),
                IdempotencyScope.unframe(expired.scope()),
                expired.attempt(),
                Duration.between(expired.startedAt(), expired.expiresAt()),
                stage);
    }
}
