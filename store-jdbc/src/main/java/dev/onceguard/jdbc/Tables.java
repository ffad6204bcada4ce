package dev.onceguard.jdbc;

import java.sql.Connection;

/** The tables that a store's source leads to: one, or {@linkplain TenantTables one for each tenant}. */
interface Tables {

    /** The calling thread's. */
    TableStore current();

    /** Like {@link #current}, for a caller that will come back on other threads and cannot say where it has been. */
    TableStore currentIfEveryThreads();

    /** The one that the connection of a transaction leads to. It borrows no other. */
    Connections of(Connection joined);

    void migrate();

    int purgeExpired(int limit);

    record One(TableStore current) implements Tables {

        @Override
        public TableStore currentIfEveryThreads() {
            return current;
        }

        @Override
        public Connections of(Connection joined) {
            return current.connections;
        }

        @Override
        public void migrate() {
            current.connections.migrate();
        }

        @Override
        public int purgeExpired(int limit) {
            return current.purgeExpired(limit);
        }
    }
}
