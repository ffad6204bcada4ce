package dev.onceguard.upsert;

import dev.onceguard.upsert.internal.Table;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Checks before the commit that rows are stored as they were written, since no catalog says what a trigger does. */
record ReadBack(Table table, Connection connection) {

    /** A row is not stored as it was written. The message names the row and the column, and no value. */
    static final class Mismatch extends SQLException {
        private static final long serialVersionUID = 1L;

        private Mismatch(String message) {
            super(message);
        }
    }

    /**
     * Throws {@link Mismatch} unless each row's key finds its values.
     *
     * @param ownKeys the keys that this transaction inserted, or null where no rival's row can pass for one of them
     */
    void check(List<FeedRow<?>> written, @Nullable Set<List<@Nullable Object>> ownKeys) throws SQLException {
        Map<List<@Nullable Object>, List<@Nullable Object>> byKey = new HashMap<>();
        table.select(
                        connection,
                        written.stream().map(row -> table.keyOf(row.cells())).toList(),
                        false)
                .forEach(stored -> byKey.put(table.keyOf(stored), stored));
        for (FeedRow<?> row : written) {
            List<@Nullable Object> key = table.keyOf(row.cells());
            List<@Nullable Object> exact = byKey.get(key);
            // Only the database can say whether another spelling is the same key.
            List<List<@Nullable Object>> found =
                    exact != null ? List.of(exact) : table.select(connection, List.of(key), false);
            if (found.size() != 1 || (ownKeys != null && !ownKeys.contains(table.keyOf(found.get(0))))) {
                throw new Mismatch("Once written, row " + row.index() + " is not stored under its key: a trigger or a"
                        + " rule drops it or changes the key. Give the key as it is stored, or have the trigger raise"
                        + " an error, which rejects that row alone.");
            }
            checkValues(row, found.get(0));
        }
    }

    private void checkValues(FeedRow<?> row, List<@Nullable Object> stored) throws Mismatch {
        for (int i = table.keySize(); i < stored.size(); i++) {
            if (!Objects.equals(stored.get(i), row.cells().get(i))) {
                throw new Mismatch("Once written, row " + row.index() + " is stored with another value of "
                        + table.columns().get(i).name()
                        + ": a trigger, a rule or a default sets that column or drops the update."
                        + " Leave the column out of the upsert, or give the value as it is stored.");
            }
        }
    }
}
