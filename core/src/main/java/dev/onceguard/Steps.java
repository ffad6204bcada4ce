package dev.onceguard;

import static java.lang.System.Logger.Level.WARNING;
import static java.util.Objects.requireNonNullElse;

import dev.onceguard.internal.runtime.Log;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.ResultTooLargeException;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What an attempt knows of its operation's steps and commit marks.
 *
 * <p>An entry that is written in a transaction of the caller's stands or falls with that, and nobody says which. It stays in
 * doubt until the record is read, which happens only when it is asked for, or when another write would replace it.
 */
final class Steps {

    /** A store rewrites the whole record for each, even if it is sent only the new one. */
    private static final int MAX_STEPS = 1000;

    private final Map<String, byte[]> entries;
    private final Map<String, byte[]> inDoubt = new LinkedHashMap<>();

    /** Held across the write, or a step could be overwritten by an earlier one that reached the store later. */
    private final ReentrantLock lock = new ReentrantLock();

    /** What the store is known to have, or null if the next write must replace it all. */
    private byte @Nullable [] saved;

    private boolean withTransactions;

    /** The step whose write failed. */
    private @Nullable String unsaved;

    private Steps(Map<String, byte[]> entries, byte @Nullable [] stored) {
        this.entries = entries;
        this.saved = stored == null ? new byte[0] : stored;
        this.withTransactions = StoredSteps.hasTransactions(stored);
    }

    /** Returns null if the stored steps were erased or cannot be read. */
    static @Nullable Steps inherit(byte @Nullable [] stored) {
        Map<String, byte[]> entries = StoredSteps.read(stored);
        return entries == null ? null : new Steps(entries, stored);
    }

    /** Names a transaction that an earlier attempt committed, and that another run would repeat. */
    Optional<String> committedTransaction() {
        return entries.values().stream()
                .filter(StoredSteps::isMark)
                .map(StoredSteps::transactionOf)
                .findFirst();
    }

    boolean isEmpty() {
        return locked(() -> entries.isEmpty() && inDoubt.isEmpty());
    }

    /** Returns the stored result of a step that has run, or null if it has yet to. */
    byte @Nullable [] find(Lease lease, IdempotencyStore store, String name) {
        return this.<byte @Nullable []>locked(() -> {
            // No step goes ahead on the strength of a result that a crash would lose.
            if (unsaved != null && !store.joinsTransaction()) {
                save(lease, unsaved);
            }
            byte[] entry = (inDoubt.containsKey(name) ? current(lease, store) : entries).get(name);
            if (entry == null && entries.size() + inDoubt.size() >= MAX_STEPS) {
                throw new IllegalStateException(
                        "The step did not run: an operation has at most " + MAX_STEPS + " steps");
            }
            return entry == null || StoredSteps.isMark(entry) ? null : entry;
        });
    }

    <T extends @Nullable Object> void add(
            Lease lease, IdempotencyStore store, String name, ResultCodec<T> codec, T value) {
        locked(() -> {
            Map<String, byte[]> all = current(lease, store);
            byte[] known = all.get(name);
            // Two threads may have run one step at once. The first result stands.
            if (known == null || StoredSteps.isMark(known)) {
                int room = lease.call().settings().maxResultBytes() - resultBytes(all);
                put(lease, store, all, name, Results.encode(codec, value, room));
            } else if (unsaved != null && !store.joinsTransaction()) {
                save(lease, unsaved);
            }
            return true;
        });
    }

    /** Returns false if the step has its mark, or its result, already. */
    boolean mark(Lease lease, IdempotencyStore store, String step, String transaction) {
        return locked(() -> {
            Map<String, byte[]> all = current(lease, store);
            if (all.containsKey(step)) {
                return false;
            }
            withTransactions = true;
            put(lease, store, all, step, StoredSteps.mark(transaction));
            return true;
        });
    }

    /** For a mark outside its transaction, which is known not to have committed. */
    void unmark(Lease lease, String step) {
        locked(() -> {
            if (entries.containsKey(step) && StoredSteps.isMark(entries.get(step))) {
                entries.remove(step);
                saved = null;
                save(lease, step);
            }
            return true;
        });
    }

    private void put(Lease lease, IdempotencyStore store, Map<String, byte[]> all, String name, byte[] entry) {
        if (store.joinsTransaction()) {
            withTransactions = true;
            saved = null;
            all.put(name, entry);
            inDoubt.put(name, entry);
            fitting(lease, all, name, () -> lease.saveStepsIn(store, StoredSteps.write(all, true)));
        } else {
            entries.put(name, entry);
            unsaved = name;
            save(lease, name);
        }
    }

    private void save(Lease lease, String latest) {
        var unused = current(lease, lease.store());
        fitting(lease, entries, latest, () -> {
            byte[] all = StoredSteps.write(entries, withTransactions);
            byte[] before = saved;
            if (before != null
                    && before.length <= all.length
                    && Arrays.equals(before, 0, before.length, all, 0, before.length)) {
                lease.appendSteps(all, before.length);
            } else {
                saved = null;
                lease.replaceSteps(all);
            }
            saved = all;
        });
        unsaved = null;
    }

    private static void fitting(Lease lease, Map<String, byte[]> all, String latest, Runnable write) {
        try {
            write.run();
        } catch (ResultTooLargeException e) {
            Log.write(WARNING, "A step of " + lease + " is not kept, and retries will get 410. " + e.getMessage());
            all.computeIfPresent(latest, (name, entry) -> StoredSteps.isMark(entry) ? entry : Results.unavailable());
            write.run();
        }
    }

    /** All the entries as this store sees them. One that has not joined a transaction sees only what is there for good. */
    private Map<String, byte[]> current(Lease lease, IdempotencyStore store) {
        Map<String, byte[]> all = store.joinsTransaction() ? new LinkedHashMap<>(entries) : entries;
        if (!inDoubt.isEmpty()) {
            // After an erasure, what may have committed counts as if it had.
            Map<String, byte[]> stored = requireNonNullElse(StoredSteps.read(lease.readSteps(store)), inDoubt);
            for (String name : inDoubt.keySet()) {
                if (stored.containsKey(name)) {
                    all.merge(name, stored.get(name), (own, read) -> StoredSteps.isMark(own) ? read : own);
                }
            }
            if (!store.joinsTransaction()) {
                inDoubt.clear();
            }
        }
        return all;
    }

    private static int resultBytes(Map<String, byte[]> all) {
        return all.values().stream()
                .filter(entry -> !StoredSteps.isMark(entry))
                .mapToInt(entry -> entry.length - 1)
                .sum();
    }

    private <T extends @Nullable Object> T locked(Supplier<T> work) {
        lock.lock();
        try {
            return work.get();
        } finally {
            lock.unlock();
        }
    }
}
