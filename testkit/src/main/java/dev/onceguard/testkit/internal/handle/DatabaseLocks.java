package dev.onceguard.testkit.internal.handle;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;

/** What a database can be asked about locks, with no privilege and with no effect on the connection's transaction. */
enum DatabaseLocks {
    H2("SELECT COUNT(*) FROM INFORMATION_SCHEMA.SESSIONS WHERE BLOCKER_ID IS NOT NULL", ""),

    /** A second waiter for a row queues behind the first. */
    POSTGRES(
            "WITH RECURSIVE behind (pid) AS (SELECT pg_backend_pid() UNION SELECT w.pid FROM pg_locks w, behind b"
                    + " WHERE NOT w.granted AND b.pid = ANY (pg_blocking_pids(w.pid))) SELECT COUNT(*) - 1 FROM behind",
            "SELECT pg_advisory_unlock_all()"),

    /** InnoDB counts waits only for the whole server, so a statement must also be under way in this database. */
    MYSQL(
            "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE ID <> CONNECTION_ID() AND DB = DATABASE()"
                    + " AND COMMAND IN ('Query', 'Execute')",
            "DO RELEASE_ALL_LOCKS()") {
        @Override
        long waiters(Connection connection) throws SQLException {
            long named = count(connection, waiters + " AND (STATE = 'User lock' OR STATE LIKE 'Waiting for table%')");
            long rows = count(connection, "SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'");
            return Math.min(named + rows, super.waiters(connection));
        }
    },

    UNKNOWN("", "");

    final String waiters;
    private final String unlock;

    DatabaseLocks(String waiters, String unlock) {
        this.waiters = waiters;
        this.unlock = unlock;
    }

    static DatabaseLocks of(Connection connection) throws SQLException {
        return switch (connection.getMetaData().getDatabaseProductName()) {
            case "H2" -> H2;
            case "PostgreSQL" -> POSTGRES;
            case "MySQL", "MariaDB" -> MYSQL;
            default -> UNKNOWN;
        };
    }

    /** How many other sessions are known to wait for a lock. */
    long waiters(Connection connection) throws SQLException {
        return waiters.isEmpty() ? 0 : count(connection, waiters);
    }

    /** The server would do so for a process that died, but a pool keeps the session. */
    void unlock(Connection connection) throws SQLException {
        if (!unlock.isEmpty()) {
            try (Statement statement = connection.createStatement()) {
                statement.execute(unlock);
            }
        }
    }

    static long count(Connection connection, String query) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery(query)) {
            return rows.next() ? rows.getLong(rows.getMetaData().getColumnCount()) : 0;
        }
    }
}
