package dev.onceguard.internal;

import dev.onceguard.store.IdempotencyStore;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.WeakHashMap;

/** What keeps callers' data beside a store, as an outbox does, and has to erase it with the store's results. */
public final class Erasers {

    public interface Eraser {
        /**
         * Does nothing for a store that it is not beside. The prefix is that of a {@code Claim}'s scope.
         *
         * @return how many entries it erased
         */
        long erase(IdempotencyStore store, byte[] scopePrefix);
    }

    /** For the JVM, since a guard is often built before its outbox, and knows nothing of it. */
    private static final Set<Eraser> ALL = Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

    private Erasers() {}

    /** It is held weakly, so its owner has to hold it. */
    public static void add(Eraser eraser) {
        ALL.add(eraser);
    }

    public static void remove(Eraser eraser) {
        ALL.remove(eraser);
    }

    public static long eraseBeside(IdempotencyStore store, byte[] scopePrefix) {
        return List.of(ALL.toArray(new Eraser[0])).stream()
                .mapToLong(eraser -> eraser.erase(store, scopePrefix))
                .sum();
    }
}
