package dev.onceguard.internal.attempt;

import static java.lang.System.Logger.Level.WARNING;
import static java.util.Objects.requireNonNullElse;

import dev.onceguard.internal.Log;
import dev.onceguard.internal.format.Results;
import dev.onceguard.internal.format.StoredSteps;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.ResultTooLargeException;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What an attempt knows of its operation's steps and commit marks.
 *
 * <p>An entry that is written in a transaction of the caller's stands or falls with that, and nobody says which. It stays in
 * doubt until the record is read, which happens only when it is asked for, or when another write would replace it.
 */
public final class Steps {

    /** A store rewrites the whole record for each, even if it is sent only the new one. */
    private static final int MAX_STEPS = 1000;

    @SuppressWarnings("ArrayRecordComponent") // Each equals only itself.
    private record Uncommitted(byte[] result, CompletionStage<Boolean> transaction) {}

    private final StepWrites writes;
    private final Map<String, byte[]> entries;
    private final Map<String, byte[]> inDoubt = new LinkedHashMap<>();

    /** The steps that wrote in a transaction which is still open. Only this attempt knows of them. */
    private final Map<String, Uncommitted> uncommitted = new LinkedHashMap<>();

    /** Held across the write, or a step could be overwritten by an earlier one that reached the store later. */
    private final ReentrantLock lock = new ReentrantLock();

    /** What the store is known to have, or null if the next write must replace it all. */
    private byte @Nullable [] saved;

    /** The names that were written for a transaction. An earlier attempt's are not told apart, so any stands for all. */
    private final Set<String> ofTransactions = new HashSet<>();

    /** For each mark that was written outside its transaction, how many transactions rely on it. They may run at once. */
    private final Map<String, Integer> markedOutside = new HashMap<>();

    /** The same for the marks that are records of their own. */
    private final Map<RecordId, Integer> markedBeside = new HashMap<>();

    private final AtomicLong joinedWrites = new AtomicLong();

    /** The step whose write failed. */
    private @Nullable String unsaved;

    /** Whether a transaction has locked the record ahead of its step, and may still be open. */
    private boolean lockedAhead;

    /** The end of the last transaction that wrote to the record, if the guard can see it. */
    private volatile @Nullable CompletionStage<Boolean> lockedUntil;

    private volatile BiConsumer<IdempotencyStore, Boolean> lockListener = (joined, hasResult) -> {};

    private volatile Consumer<IdempotencyStore> skipListener = joined -> {};

    Steps(StepWrites writes, Map<String, byte[]> entries, byte @Nullable [] stored) {
        this.writes = writes;
        this.entries = entries;
        this.saved = stored == null ? new byte[0] : stored;
        if (StoredSteps.hasTransactions(stored)) {
            ofTransactions.addAll(entries.keySet());
        }
    }

    /** Those of the steps that are known to be stored. */
    public List<String> names() {
        return locked(() -> List.copyOf(entries.keySet()));
    }

    /** Changes with each write to the record. */
    public long version() {
        return writes.hold().schedule().endsAt() + joinedWrites.get();
    }

    boolean isEmpty() {
        return locked(() -> entries.isEmpty() && inDoubt.isEmpty() && uncommitted.isEmpty());
    }

    /** Returns the stored result of a step that has run, or null if it has yet to. */
    public byte @Nullable [] find(IdempotencyStore store, String name) {
        if (writes.hold().attempt().isRunning()
                && isLockedByOpenTransaction()
                && !(store.joinsTransaction() && isLockedByCurrentTransaction())) {
            throw new IllegalStateException(
                    "The step did not run: another transaction holds the record since its own step. Run this one before or after that transaction.");
        }
        writes.requireHeld(store);
        return this.<byte @Nullable []>locked(() -> {
            // No step goes ahead on the strength of a result that a crash would lose.
            if (unsaved != null && !store.joinsTransaction()) {
                save(unsaved);
            }
            Uncommitted waiting = uncommitted.get(name);
            if (waiting != null) {
                return waiting.result();
            }
            byte[] entry = (inDoubt.containsKey(name) ? current(store) : entries).get(name);
            if (entry == null && entries.size() + inDoubt.size() + uncommitted.size() >= MAX_STEPS) {
                throw new IllegalStateException(
                        "The step did not run: an operation has at most " + MAX_STEPS + " steps");
            }
            if (entry != null && !StoredSteps.isMark(entry)) {
                return entry;
            }
            if (store.joinsTransaction() && !isLockedByCurrentTransaction()) {
                if (writes.keepRenewalsOut(store)) {
                    lockedAhead = true;
                    lockListener.accept(store, false);
                }
            } else if (!store.joinsTransaction() && lockedAhead) {
                writes.requireUnlocked();
                lockedAhead = false;
            }
            return null;
        });
    }

    /** {@code result} encodes the step's value, given how many bytes the other steps have taken. */
    public void add(IdempotencyStore store, String name, IntFunction<byte[]> result) {
        locked(() -> {
            Map<String, byte[]> all = current(store);
            byte[] known = all.get(name);
            // Two threads may have run one step at once. The first result stands.
            if (known == null || StoredSteps.isMark(known)) {
                put(store, all, name, result.apply(resultBytes(all)));
            } else if (unsaved != null && !store.joinsTransaction()) {
                save(unsaved);
            }
            return true;
        });
    }

    /** Like {@link #add}, for a step whose writes a rollback would take. It then runs again. */
    public void addAfterCommit(CompletionStage<Boolean> transaction, String name, IntFunction<byte[]> result) {
        Uncommitted step = locked(() -> {
            Uncommitted own = new Uncommitted(result.apply(resultBytes(entries)), transaction);
            uncommitted.putIfAbsent(name, own);
            return own;
        });
        var unused = transaction.whenComplete((committed, unknown) -> locked(() -> {
            uncommitted.remove(name, step);
            // An attempt that has its result by now needs no steps.
            if (Boolean.TRUE.equals(committed) && writes.hold().isRunning()) {
                try {
                    add(writes.hold().store(), name, taken -> step.result());
                } catch (Obstacle e) {
                    Log.write(WARNING, "A step of " + writes.hold() + " has committed, but was not stored", e);
                }
            }
            return true;
        }));
    }

    /** Returns false if the step has its result already, or a mark that cannot be taken back. */
    boolean mark(IdempotencyStore store, String step, String transaction) {
        return locked(() -> {
            Map<String, byte[]> all = current(store);
            if (all.containsKey(step)) {
                return markedOutside.computeIfPresent(step, (name, transactions) -> transactions + 1) != null;
            }
            ofTransactions.add(step);
            if (!store.joinsTransaction()) {
                markedOutside.put(step, 1);
            }
            try {
                put(store, all, step, StoredSteps.mark(transaction));
            } catch (Obstacle e) {
                if (e.reason == Obstacle.Reason.STORE_FAILED && !store.joinsTransaction()) {
                    unmark(step);
                }
                throw e;
            }
            return true;
        });
    }

    /** For a mark outside its transaction, which is known not to have committed. It stays while another relies on it. */
    void unmark(String step) {
        locked(() -> {
            if (markedOutside.computeIfPresent(step, (name, transactions) -> transactions > 1 ? transactions - 1 : null)
                            == null
                    && entries.containsKey(step)
                    && StoredSteps.isMark(entries.get(step))) {
                entries.remove(step);
                ofTransactions.remove(step);
                saved = null;
                try {
                    save(step);
                } catch (Obstacle e) {
                    Log.write(
                            WARNING,
                            "A transaction of " + writes.hold() + " rolled back, but may still count as committed",
                            e);
                }
            }
            return true;
        });
    }

    /** Returns false for a mark that cannot be taken back. */
    boolean relyOnMarkBeside(RecordId id, boolean justWritten) {
        return locked(() -> {
            if (justWritten) {
                markedBeside.putIfAbsent(id, 0);
            }
            return markedBeside.computeIfPresent(id, (same, transactions) -> transactions + 1) != null;
        });
    }

    /** Removes the mark unless another transaction relies on it. */
    void releaseMarkBeside(RecordId id, Runnable remove) {
        locked(() -> {
            if (markedBeside.remove(id, 1)) {
                remove.run();
            }
            markedBeside.computeIfPresent(id, (same, transactions) -> transactions - 1);
            return true;
        });
    }

    public void whenLocked(BiConsumer<IdempotencyStore, Boolean> listener) {
        lockListener = listener;
    }

    public void lockedByCurrentTransaction(IdempotencyStore joined) {
        lockedUntil = writes.hold().transaction().current();
        lockListener.accept(joined, true);
    }

    public void whenSkipped(Consumer<IdempotencyStore> listener) {
        skipListener = listener;
    }

    /** For a step whose result an earlier attempt has stored. Its transaction is held to the same rules as it was then. */
    public void skippedByCurrentTransaction(IdempotencyStore joined) {
        lockedUntil = writes.hold().transaction().current();
        skipListener.accept(joined);
    }

    boolean isLockedByOpenTransaction() {
        CompletionStage<Boolean> end = lockedUntil;
        return end != null && !end.toCompletableFuture().isDone();
    }

    public boolean isLockedByCurrentTransaction() {
        return isLockedByOpenTransaction()
                && Objects.equals(lockedUntil, writes.hold().transaction().current());
    }

    private void put(IdempotencyStore store, Map<String, byte[]> all, String name, byte[] entry) {
        if (store.joinsTransaction()) {
            saved = null;
            putInDoubt(all, name, entry);
            // A transaction that writes to the record may get no other mark, so its earlier steps go with this write.
            uncommitted.forEach((earlier, step) -> {
                if (step.transaction().equals(writes.hold().transaction().current())) {
                    putInDoubt(all, earlier, step.result());
                }
            });
            joinedWrites.incrementAndGet();
            fitting(all, name, () -> writes.replace(store, StoredSteps.write(all, true)));
        } else {
            entries.put(name, entry);
            unsaved = name;
            save(name);
        }
    }

    private void putInDoubt(Map<String, byte[]> all, String name, byte[] entry) {
        ofTransactions.add(name);
        all.put(name, entry);
        inDoubt.put(name, entry);
    }

    private void save(String latest) {
        var unused = current(writes.hold().store());
        fitting(entries, latest, () -> {
            byte[] all = StoredSteps.write(
                    entries, entries.isEmpty() || !Collections.disjoint(entries.keySet(), ofTransactions));
            byte[] before = saved;
            if (before != null
                    && before.length <= all.length
                    && Arrays.equals(before, 0, before.length, all, 0, before.length)) {
                writes.append(all, before.length);
            } else {
                saved = null;
                writes.replace(writes.hold().store(), all);
            }
            saved = all;
        });
        unsaved = null;
    }

    private void fitting(Map<String, byte[]> all, String latest, Runnable write) {
        try {
            write.run();
        } catch (ResultTooLargeException e) {
            Log.write(
                    WARNING,
                    "A step of " + writes.hold() + " is not kept, and retries will get 410. " + e.getMessage());
            all.computeIfPresent(latest, (name, entry) -> StoredSteps.isMark(entry) ? entry : Results.unavailable());
            write.run();
        }
    }

    /** All the entries as this store sees them. One that has not joined a transaction sees only what is there for good. */
    private Map<String, byte[]> current(IdempotencyStore store) {
        Map<String, byte[]> all = store.joinsTransaction() ? new LinkedHashMap<>(entries) : entries;
        if (!inDoubt.isEmpty()) {
            // After an erasure, what may have committed counts as if it had.
            Map<String, byte[]> stored = requireNonNullElse(StoredSteps.read(writes.read(store)), inDoubt);
            for (String name : inDoubt.keySet()) {
                if (stored.containsKey(name)) {
                    all.merge(name, stored.get(name), (own, read) -> StoredSteps.isMark(own) ? read : own);
                }
            }
            if (!store.joinsTransaction()) {
                ofTransactions.removeIf(name -> inDoubt.containsKey(name) && !entries.containsKey(name));
                inDoubt.clear();
            }
        }
        return all;
    }

    private int resultBytes(Map<String, byte[]> stored) {
        Map<String, byte[]> all = uncommitted.isEmpty() ? stored : new HashMap<>(stored);
        uncommitted.forEach((name, step) -> all.put(name, step.result()));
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
