package dev.onceguard.upsert.internal;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.internal.Undo;
import dev.onceguard.jdbc.internal.connection.Source;
import dev.onceguard.jdbc.internal.pool.Loan;
import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;

/** The one place where an upsert borrows a connection, begins and commits. It does so on the caller's thread. */
public final class Transactions {

    public interface Work<T> {
        T on(Connection connection) throws SQLException;
    }

    private final Source source;

    public Transactions(DataSource source) {
        this.source = Source.of(source);
    }

    boolean leadToOneDatabase() {
        return source.isPool();
    }

    /** Runs queries that need no transaction, and leaves none open. */
    public <T> T read(Work<T> work) throws SQLException {
        try (Loan loan = borrow()) {
            Connection connection = loan.connection();
            return connection.getAutoCommit() ? work.on(connection) : commitOrRollBack(connection, work);
        }
    }

    /** Runs the work in a transaction of its own, with the settings that a load of this table needs. */
    public <T> T write(Table table, Work<T> work) throws SQLException {
        try (Loan loan = borrow();
                Undo session = table.dialect().prepare(loan.connection(), table.intercepted());
                Undo autoCommit = Undo.autoCommit(loan.connection(), false)) {
            return commitOrRollBack(loan.connection(), begun -> {
                table.dialect().prepareTransaction(begun);
                return work.on(begun);
            });
        }
    }

    private Loan borrow() throws SQLException {
        try {
            return source.lend();
        } catch (StoreUnavailableException e) {
            throw e;
        } catch (RuntimeException e) {
            // This is how a routing source says that it has no route.
            throw new SQLException("The source gave no connection. " + Catalog.TENANT_REMEDY + " It threw " + e, e);
        }
    }

    private static <T> T commitOrRollBack(Connection connection, Work<T> work) throws SQLException {
        try {
            T result = work.on(connection);
            connection.commit();
            return result;
        } catch (SQLException | RuntimeException | Error e) {
            try (Undo rollBack = connection::rollback) {
                throw e;
            }
        }
    }
}
