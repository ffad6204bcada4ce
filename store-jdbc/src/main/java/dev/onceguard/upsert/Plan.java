package dev.onceguard.upsert;

import static dev.onceguard.upsert.UpsertOutcome.INSERTED;
import static dev.onceguard.upsert.UpsertOutcome.REJECTED;
import static dev.onceguard.upsert.UpsertOutcome.STALE;
import static dev.onceguard.upsert.UpsertOutcome.UNCHANGED;
import static dev.onceguard.upsert.UpsertOutcome.UPDATED;
import static java.util.Objects.requireNonNull;

import dev.onceguard.upsert.internal.Table;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One try at some rows, in one transaction: read their keys, play the rows over what was read, and write the difference.
 *
 * <p>The read decides nothing that a race could spoil. A key that another inserts meanwhile makes the INSERT fail on the
 * unique index, and the try is repeated. A row that is to change is locked and read again first.
 */
final class Plan<T> {

    /** One row of the table. */
    private static final class Slot {
        final List<@Nullable Object> key;

        @Nullable
        List<@Nullable Object> stored;

        @Nullable
        List<@Nullable Object> latest;

        /** The row of the feed that {@code latest} came from, if one did. */
        @Nullable
        FeedRow<?> writer;

        boolean locked;

        Slot(List<@Nullable Object> key) {
            this.key = key;
        }
    }

    private final Table table;
    private final Connection connection;
    private final List<FeedRow<T>> rows;

    /** By the key as the feed spells it. Spellings that the database takes for one key share a slot. */
    private final Map<List<@Nullable Object>, Slot> slots = new LinkedHashMap<>();

    /** Rows that would have been written, but for a later one with the same key. */
    private final List<List<@Nullable Object>> superseded = new ArrayList<>();

    Plan(Table table, Connection connection, List<FeedRow<T>> rows) {
        this.table = table;
        this.connection = connection;
        this.rows = rows;
    }

    /** With {@code assumeNew} nothing is read, and the unique index alone says if a key is there. */
    List<UpsertOutcome> execute(boolean assumeNew) throws SQLException {
        for (FeedRow<T> row : rows) {
            if (row.refusal() == null) {
                slots.computeIfAbsent(table.keyOf(row.cells()), Slot::new);
            }
        }
        if (!assumeNew) {
            read();
        }
        List<UpsertOutcome> outcomes = play();
        List<Slot> toUpdate = changed(true);
        while (toUpdate.stream().anyMatch(slot -> !slot.locked)) {
            lock(toUpdate);
            outcomes = play();
            toUpdate = changed(true);
        }
        if (!toUpdate.isEmpty()) {
            table.update(connection, cellsOf(toUpdate));
        }
        List<Slot> toInsert = changed(false);
        Optional<List<List<@Nullable Object>>> insertedKeys =
                toInsert.isEmpty() ? Optional.empty() : table.insert(connection, cellsOf(toInsert));
        if (!superseded.isEmpty()) {
            // Only the database knows whether it would have taken them.
            Savepoint written = connection.setSavepoint();
            table.update(connection, superseded);
            table.dialect().runDeferred(connection);
            connection.rollback(written);
        }
        if (table.intercepted()) {
            readBack(toUpdate, toInsert, insertedKeys.orElse(null));
        }
        return outcomes;
    }

    private void readBack(List<Slot> updated, List<Slot> inserted, @Nullable List<List<@Nullable Object>> insertedKeys)
            throws SQLException {
        if (updated.isEmpty() && inserted.isEmpty()) {
            return;
        }
        table.dialect().runDeferred(connection);
        ReadBack readBack = new ReadBack(table, connection);
        readBack.check(writersOf(updated), null);
        readBack.check(writersOf(inserted), insertedKeys == null ? null : new HashSet<>(insertedKeys));
    }

    private static List<FeedRow<?>> writersOf(List<Slot> some) {
        return some.stream()
                .<FeedRow<?>>map(slot -> requireNonNull(slot.writer))
                .toList();
    }

    private void read() throws SQLException {
        Map<List<@Nullable Object>, Slot> otherSpellings = new HashMap<>();
        for (List<@Nullable Object> stored : table.select(connection, List.copyOf(slots.keySet()), false)) {
            Slot slot = slots.get(table.keyOf(stored));
            (slot != null ? slot : otherSpellings.computeIfAbsent(table.keyOf(stored), Slot::new)).stored = stored;
        }
        if (otherSpellings.isEmpty()) {
            return;
        }
        // A collation has matched a key that is spelt otherwise, and only the database can say which.
        for (Map.Entry<List<@Nullable Object>, Slot> entry : slots.entrySet()) {
            if (entry.getValue().stored == null) {
                for (List<@Nullable Object> stored : table.select(connection, List.of(entry.getKey()), false)) {
                    Slot slot = slots.get(table.keyOf(stored));
                    slot = slot != null ? slot : otherSpellings.computeIfAbsent(table.keyOf(stored), Slot::new);
                    slot.stored = stored;
                    entry.setValue(slot);
                }
            }
        }
    }

    private void lock(Collection<Slot> changing) throws SQLException {
        Map<List<@Nullable Object>, List<@Nullable Object>> current = new HashMap<>();
        table.select(connection, changing.stream().map(slot -> slot.key).toList(), true)
                .forEach(row -> current.put(table.keyOf(row), row));
        for (Slot slot : changing) {
            slot.stored = current.get(slot.key);
            slot.locked = true;
        }
    }

    /** Gives each row the outcome that it would have had alone, in the feed's order. */
    private List<UpsertOutcome> play() {
        slots.values().forEach(slot -> slot.latest = slot.stored);
        superseded.clear();
        List<UpsertOutcome> outcomes = new ArrayList<>(rows.size());
        for (FeedRow<T> row : rows) {
            if (row.refusal() != null) {
                outcomes.add(REJECTED);
                continue;
            }
            Slot slot = requireNonNull(slots.get(table.keyOf(row.cells())));
            UpsertOutcome outcome = compare(row.cells(), slot.latest);
            if (outcome == INSERTED || outcome == UPDATED) {
                List<@Nullable Object> before = slot.latest;
                if (before != null && differs(before, slot.stored)) {
                    superseded.add(before);
                }
                slot.latest = before != null && slot.stored == null ? table.updated(before, row.cells()) : row.cells();
                slot.writer = row;
            }
            outcomes.add(outcome);
        }
        return outcomes;
    }

    private UpsertOutcome compare(List<@Nullable Object> row, @Nullable List<@Nullable Object> present) {
        if (present == null) {
            return INSERTED;
        }
        int version = table.versionIndex();
        if (version >= 0 && isOlder(row.get(version), present.get(version))) {
            return STALE;
        }
        return differs(row, present) ? UPDATED : UNCHANGED;
    }

    private boolean differs(List<@Nullable Object> row, @Nullable List<@Nullable Object> present) {
        return present == null || !table.valuesOf(row).equals(table.valuesOf(present));
    }

    private static boolean isOlder(@Nullable Object version, @Nullable Object present) {
        return order(version, present) < 0 || (present instanceof String text && text.equalsIgnoreCase("infinity"));
    }

    /** Sorted, so that workers who load the same keys take their locks in one order. */
    private List<Slot> changed(boolean stored) {
        return slots.values().stream()
                .filter(slot ->
                        slot.latest != null && (slot.stored != null) == stored && differs(slot.latest, slot.stored))
                .distinct()
                .sorted(Plan::byKey)
                .toList();
    }

    private static List<List<@Nullable Object>> cellsOf(List<Slot> some) {
        return some.stream().map(slot -> requireNonNull(slot.latest)).toList();
    }

    private static int byKey(Slot one, Slot other) {
        int order = 0;
        for (int i = 0; order == 0 && i < one.key.size(); i++) {
            order = order(one.key.get(i), other.key.get(i));
        }
        return order;
    }

    /** A stored cell that is null, or of another class because it does not fit, ties with everything. */
    @SuppressWarnings("unchecked") // Every class of cell is comparable with itself.
    private static int order(@Nullable Object one, @Nullable Object other) {
        return one != null && other != null && one.getClass() == other.getClass()
                ? ((Comparable<Object>) one).compareTo(other)
                : 0;
    }
}
