package dev.onceguard.testkit.internal.handle;

import dev.onceguard.testkit.internal.node.Deed;
import dev.onceguard.testkit.internal.node.Point;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/** A connection that a node has borrowed, and what the server holds for it. One thread has it at a time. */
final class Session {

    private final Connection connection;
    private final boolean cameInAutoCommit;
    private final List<Point> uncommitted = new ArrayList<>();
    private final AtomicBoolean ended = new AtomicBoolean();
    private volatile boolean inTransaction;
    private volatile boolean begunBySql;
    private volatile boolean holdsSessionLock;
    private volatile long statements;

    Session(Connection connection) throws SQLException {
        this.connection = connection;
        this.cameInAutoCommit = connection.getAutoCommit();
    }

    /** Called before the statement is sent, since one that fails may hold locks too. */
    @SuppressWarnings("NonAtomicVolatileUpdate") // There is one writer at a time.
    void sending(SqlText sql) throws SQLException {
        statements++;
        begunBySql |= sql.begins();
        holdsSessionLock |= sql.locksForSession();
        inTransaction |= begunBySql || !connection.getAutoCommit();
    }

    /** Returns what has become lasting by it. */
    List<Deed.Effect> wrote(Point point) {
        uncommitted.add(point);
        return inTransaction ? List.of() : committed();
    }

    List<Deed.Effect> committed() {
        List<Deed.Effect> effects =
                uncommitted.stream().map(point -> new Deed.Effect(point, "")).toList();
        rolledBack();
        return effects;
    }

    void rolledBack() {
        uncommitted.clear();
        inTransaction = false;
        begunBySql = false;
    }

    long statements() {
        return statements;
    }

    boolean isInTransaction() {
        return inTransaction;
    }

    boolean mayHoldLocks() {
        return !hasEnded() && (inTransaction || holdsSessionLock);
    }

    long waiters() {
        try {
            return DatabaseLocks.of(connection).waiters(connection);
        } catch (SQLException doesNotSay) {
            return 0;
        }
    }

    boolean hasEnded() {
        return ended.get();
    }

    void close() throws SQLException {
        if (ended.compareAndSet(false, true)) {
            connection.close();
        }
    }

    /** Does what the server does when a connection is cut. */
    void cut() {
        if (!ended.compareAndSet(false, true)) {
            return;
        }
        try (connection) {
            if (!connection.getAutoCommit()) {
                connection.rollback();
            } else if (begunBySql) {
                try (Statement statement = connection.createStatement()) {
                    statement.execute("ROLLBACK");
                }
            }
            if (holdsSessionLock) {
                connection.setAutoCommit(true);
                DatabaseLocks.of(connection).unlock(connection);
            }
            connection.setAutoCommit(cameInAutoCommit);
        } catch (SQLException broken) {
            // Then the server has done so itself.
        }
    }
}
