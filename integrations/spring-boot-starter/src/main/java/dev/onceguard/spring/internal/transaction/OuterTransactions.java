package dev.onceguard.spring.internal.transaction;

import dev.onceguard.CommitMarks;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.spring.internal.SetupException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.jdbc.datasource.DataSourceUtils;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * The transactions that were open when an attempt came to its thread. Its record follows only the innermost of Spring's, and the one
 * that it has joined. Any other may commit a failed attempt's write, or roll back that of one whose result is stored.
 */
public final class OuterTransactions {

    static final OuterTransactions NONE = new OuterTransactions(List.of(), List.of());

    private final List<Connection> open;
    private final List<Connection> followed;

    private OuterTransactions(List<Connection> open, List<Connection> followed) {
        this.open = open;
        this.followed = followed;
    }

    static OuterTransactions around(CommitMarks marks) {
        List<Connection> open = new ArrayList<>(ClientTransaction.openAround(marks.reservation()));
        ConnectionHolder innermost = SpringTransactions.isActive()
                ? Participation.ifAny().map(Participation::connection).orElse(null)
                : null;
        if (innermost != null) {
            for (Object bound :
                    TransactionSynchronizationManager.getResourceMap().values()) {
                if (bound instanceof ConnectionHolder holder
                        && !holder.equals(innermost)
                        && holder.getConnectionHandle() != null) {
                    open.add(holder.getConnection());
                }
            }
        }
        Optional<Connection> joined = open.isEmpty() ? Optional.empty() : marks.joinedTo(Connection.class);
        // A joined store that shows no connection may be in any of them.
        if (open.isEmpty() || (marks.isJoined() && joined.isEmpty())) {
            return NONE;
        }
        List<Connection> followed = new ArrayList<>(joined.stream().toList());
        if (innermost != null) {
            followed.add(innermost.getConnection());
        }
        return new OuterTransactions(open, followed);
    }

    /**
     * Refuses a statement that would write in one that the current attempt does not follow.
     *
     * @param transaction gives the statement's connection if that is in a transaction, or else null
     */
    public static void refuseWrite(String client, Supplier<@Nullable Connection> transaction, BooleanSupplier writes) {
        Attempt attempt = Attempt.current().orElse(null);
        if (attempt == null || attempt.outer == NONE || attempt.isWrappedInTransaction()) {
            return;
        }
        Connection connection = transaction.get();
        if (connection != null && attempt.outer.doesNotFollow(connection) && writes.getAsBoolean()) {
            throw new SetupException(
                    "The write of " + attempt.nameOf(client) + " did not run, since it could be lost or repeated: it is"
                            + " part of a caller's transaction, whose end the guard cannot wait for.",
                    "Make the guarded call outside that transaction, and begin the transaction inside it.");
        }
    }

    private boolean doesNotFollow(Connection connection) {
        Connection own = behindProxies(connection);
        return open.stream().map(OuterTransactions::behindProxies).anyMatch(own::equals)
                && followed.stream().map(OuterTransactions::behindProxies).noneMatch(own::equals);
    }

    /** Spring's proxies unwrap to themselves, and a client may have its own around one of those. */
    private static Connection behindProxies(Connection connection) {
        try {
            return connection.isClosed()
                    ? connection
                    : DataSourceUtils.getTargetConnection(connection.unwrap(Connection.class))
                            .unwrap(Connection.class);
        } catch (SQLException e) {
            throw new StoreUnavailableException("The transaction's connection has failed", e);
        }
    }
}
