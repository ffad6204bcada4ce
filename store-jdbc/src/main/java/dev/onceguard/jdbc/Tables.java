package dev.onceguard.jdbc;

import java.sql.Connection;
import java.util.List;
import java.util.function.Supplier;

/** The tables that a store's source leads to: {@linkplain TableStore one}, or {@linkplain TenantTables one for each tenant}. */
interface Tables {

    /** The calling thread's. */
    TableStore current();

    /** Like {@link #current}, for a thread that must leave what blocks to another. */
    default Supplier<TableStore> currentLater() {
        return this::current;
    }

    /** Like {@link #current}, for a caller that will come back on other threads and cannot say where it has been. */
    default TableStore currentIfEveryThreads() {
        return current();
    }

    /** The one that the connection of a transaction leads to. It borrows no other. */
    default Connections of(Connection joined) {
        return current().connections;
    }

    default void migrate() {
        current().connections.migrate();
    }

    /** Those that a purge covers. */
    default List<TableStore> all() {
        return List.of(current());
    }

    int purgeExpired(int limit);
}
