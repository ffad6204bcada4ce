package dev.onceguard.spring.internal.transaction;

import dev.onceguard.store.IdempotencyStore;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A transaction that has locked the attempt's record in a {@code stepIn} or {@code completeIn}. A mark from another connection would
 * wait for it.
 *
 * @param springs Spring's transaction at that time, whose end the lock does not outlast
 */
record RecordLock(
        IdempotencyStore joined, Holds holds, @Nullable Commit springs) {

    enum Holds {
        NOTHING_YET,
        /** That of a step or of the call. */
        A_RESULT,
        /** Only that of a step which it has skipped. */
        AN_EARLIER_RESULT
    }

    RecordLock withoutResult() {
        return new RecordLock(joined, holds == Holds.A_RESULT ? Holds.NOTHING_YET : holds, springs);
    }

    /** If so, it needs no mark. */
    boolean hasResult() {
        return holds != Holds.NOTHING_YET;
    }

    /** What a transaction writes although it skips its step, an earlier attempt has committed together with that. */
    void refuseRepeat(Attempt attempt, String transaction, WriteProbe probe) {
        if (holds == Holds.AN_EARLIER_RESULT && probe.isKnownToHaveWritten()) {
            throw attempt.marks.committedBefore(transaction + ", which writes outside its stepIn");
        }
    }

    /** Empty if the store does not show one. */
    Optional<Connection> connection() {
        return joined.unwrap(Connection.class);
    }

    /** Nobody tells of the end of a bare JDBC transaction. */
    boolean mayBeOpen() {
        return connection().map(RecordLock::mayBeInTransaction).orElse(springs != null);
    }

    static boolean mayBeInTransaction(Connection connection) {
        try {
            return !connection.isClosed() && !connection.getAutoCommit();
        } catch (SQLException e) {
            return false;
        }
    }
}
