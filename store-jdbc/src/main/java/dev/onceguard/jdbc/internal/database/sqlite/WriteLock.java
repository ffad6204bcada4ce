package dev.onceguard.jdbc.internal.database.sqlite;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.Undo;
import dev.onceguard.jdbc.internal.schema.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;

/**
 * One wait for the lock that all writers of a file share.
 *
 * <p>SQLite keeps no queue, and its own wait tries ever more rarely, so the writer who came first has the worst chance. This
 * one tries at a steady, random pace.
 */
final class WriteLock {

    private static final int BUSY = 5;
    private static final int LOCKED = 6;
    private static final int SYNCHRONOUS_EXTRA = 3;

    /** Without WAL, a try keeps new readers out for this long, so that those who are reading can finish. */
    private static final long TRY_MILLIS = 10;

    private static final long LONGEST_PAUSE = MILLISECONDS.toNanos(10);

    private final Connection connection;
    private final TableName table;
    private final long deadline;
    private final long tryMillis;
    private final Sql.Action whileWaiting;

    private WriteLock(Connection connection, TableName table, Duration wait, long tryMillis, Sql.Action whileWaiting) {
        this.connection = connection;
        this.table = table;
        this.deadline = System.nanoTime() + wait.toNanos();
        this.tryMillis = tryMillis;
        this.whileWaiting = whileWaiting;
    }

    static WriteLock within(Duration wait, Connection connection, TableName table) {
        return new WriteLock(connection, table, wait, TRY_MILLIS, () -> {});
    }

    /** Waits for no reader: a transaction that has read fails at once if it wants to write while another is waiting for it. */
    WriteLock givingWay(Sql.Action meanwhile) {
        return new WriteLock(connection, table, Duration.ofNanos(deadline - System.nanoTime()), 0, meanwhile);
    }

    static boolean isTaken(SQLException error) {
        return error.getErrorCode() == BUSY || error.getErrorCode() == LOCKED;
    }

    /** Runs a transaction on a connection in auto-commit. It is exclusive from the start, so that its commit waits for nobody. */
    void holdDuring(Sql.Action writes) throws SQLException {
        String schema = Pragmas.schemaOf(table);
        // A new connection must read the schema for this, which a writer can hold up.
        keepTrying(() -> Pragmas.requireSafe(connection, schema), false);
        // Below this level, a power cut can undo the latest commit.
        try (Undo usual = Pragmas.set(connection, '"' + schema + "\".synchronous", SYNCHRONOUS_EXTRA)) {
            keepTrying(() -> Pragmas.execute(connection, "BEGIN EXCLUSIVE"), false);
            try {
                writes.run();
                Pragmas.execute(connection, "COMMIT");
            } catch (Throwable e) {
                try (Undo rollBack = () -> Pragmas.execute(connection, "ROLLBACK")) {
                    throw e;
                }
            }
        }
    }

    /** Takes it for the rest of the caller's transaction. */
    void takeInTransaction() throws SQLException {
        CallersTransaction.requireOpen(connection);
        keepTrying(() -> Pragmas.execute(connection, "DELETE FROM " + table.quoted('"') + " WHERE 0"), true);
        Pragmas.requireSafe(connection, Pragmas.schemaOf(table));
    }

    private void keepTrying(Sql.Action action, boolean mayHaveRead) throws SQLException {
        try (Undo usual = Pragmas.set(connection, "busy_timeout", tryMillis)) {
            while (true) {
                long triedAt = System.nanoTime();
                try {
                    action.run();
                    return;
                } catch (SQLException e) {
                    long now = System.nanoTime();
                    // SQLite lets no transaction wait that has read: it is stale, or it holds up the writer.
                    boolean isHopeless = mayHaveRead && now - triedAt < MILLISECONDS.toNanos(tryMillis) / 2;
                    if (!isTaken(e)
                            || isHopeless
                            || now - deadline >= 0
                            || Thread.currentThread().isInterrupted()) {
                        throw e;
                    }
                }
                whileWaiting.run();
                pause();
            }
        }
    }

    /** CrashCheck knows a waiter by this method's name. */
    private static void pause() {
        LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(LONGEST_PAUSE));
    }
}
