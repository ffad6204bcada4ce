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
 * @param resultOf the step whose result it holds, an empty text for the call's, or null for none
 * @param springs Spring's transaction at that time, whose end the lock does not outlast
 */
record RecordLock(
        IdempotencyStore joined,
        @Nullable String resultOf,
        @Nullable Commit springs) {

    RecordLock withoutResult() {
        return new RecordLock(joined, null, springs);
    }

    /** If so, it needs no mark. */
    boolean hasResult() {
        return resultOf != null;
    }

    /**
     * Tells a write beside a recovery point's transaction from one beside another's, which a retry may have yet to make. Any other
     * transaction may end with another step in a retry, and still make the same write.
     */
    String placeBeside(String step) {
        return resultOf != null && springs != null && springs.isStep() ? step + "/" + resultOf : step;
    }

    /** Empty if the store does not show one. */
    Optional<Connection> connection() {
        return joined.unwrap(Connection.class);
    }

    /** Nobody tells of the end of a bare JDBC transaction. */
    boolean mayBeOpen() {
        return connection().map(RecordLock::mayBeInTransaction).orElse(springs != null);
    }

    private static boolean mayBeInTransaction(Connection connection) {
        try {
            return !connection.isClosed() && !connection.getAutoCommit();
        } catch (SQLException e) {
            return false;
        }
    }
}
