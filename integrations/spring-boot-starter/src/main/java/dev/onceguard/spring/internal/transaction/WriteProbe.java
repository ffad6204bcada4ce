package dev.onceguard.spring.internal.transaction;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.internal.WriteCounts;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashMap;
import java.util.Map;
import javax.sql.DataSource;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.jdbc.datasource.SimpleConnectionHandle;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Asks the database whether a transaction has written. Many that only read are not declared read-only, and a mark on one would
 * turn a passing failure into a lasting one. A database that cannot say counts as written to.
 */
public final class WriteProbe {

    private static final String SQLITE = "SQLite";

    /** PostgreSQL has aborted the transaction, and will turn its commit into a rollback. */
    public static final String ABORTED = "25P02";

    /** By product, the query that gives null until the transaction has written. */
    public static final Map<String, String> TRANSACTION_IDS =
            Map.of("PostgreSQL", "SELECT txid_current_if_assigned()", "H2", "SELECT TRANSACTION_ID()");

    private final ConnectionHolder holder;
    private Map<String, String> countsAtBegin = Map.of();

    WriteProbe(ConnectionHolder holder) {
        this.holder = holder;
    }

    /** A question before the first statement would choose for a router that the method has yet to set. */
    static boolean picksItsDatabaseLate(ConnectionHolder holder) {
        boolean hasConnection = holder.getConnectionHandle() instanceof SimpleConnectionHandle;
        return TransactionSynchronizationManager.getResourceMap().entrySet().stream()
                .anyMatch(resource -> holder.equals(resource.getValue())
                        && resource.getKey() instanceof DataSource source
                        && (wraps(source, LazyConnectionDataSourceProxy.class)
                                || (!hasConnection && wraps(source, AbstractRoutingDataSource.class))));
    }

    private static boolean wraps(DataSource source, Class<?> type) {
        try {
            return type.isInstance(source) || source.isWrapperFor(type);
        } catch (SQLException | RuntimeException doesNotSay) {
            return true;
        }
    }

    void transactionBegins() {
        try {
            if (keepsCounts()) {
                countsAtBegin = counts();
            }
        } catch (SQLException e) {
            // The transaction's own statements will say what is wrong.
        }
    }

    boolean hasWritten() {
        try {
            if (keepsCounts()) {
                Map<String, String> counts = counts();
                return counts.isEmpty() || !counts.equals(countsAtBegin);
            }
            String query = TRANSACTION_IDS.get(product());
            if (query == null) {
                return true;
            }
            try (Statement statement = holder.getConnection().createStatement();
                    ResultSet id = statement.executeQuery(query)) {
                return !id.next() || id.getString(1) != null;
            }
        } catch (SQLException e) {
            if (ABORTED.equals(e.getSQLState())) {
                return false;
            }
            throw new StoreUnavailableException("The transaction's connection has failed, and a retry is safe", e);
        }
    }

    boolean isKnownToHaveWritten() {
        try {
            return (!countsAtBegin.isEmpty() || TRANSACTION_IDS.containsKey(product())) && hasWritten();
        } catch (SQLException e) {
            throw new StoreUnavailableException("The transaction's connection has failed", e);
        }
    }

    /** What a later write changes. */
    Map<String, String> writesSoFar() throws SQLException {
        if (picksItsDatabaseLate(holder) || !WriteCounts.QUERIES.containsKey(product())) {
            return WriteCounts.unknown();
        }
        if (WriteCounts.hasNotBegun(holder.getConnection().unwrap(Connection.class))) {
            return Map.of();
        }
        try {
            return counts();
        } catch (SQLException e) {
            if (WriteCounts.takesNoStatements(e.getSQLState())) {
                return Map.of("blocked", "");
            }
            throw e;
        }
    }

    /**
     * Whether it has a stricter isolation level, at which a write may abort it. MySQL writes to the latest row at every level,
     * and on SQLite no other connection can write beside one that has.
     */
    boolean isAbove(int isolation) {
        try {
            return !product().equals(SQLITE)
                    && (!product().equals("MySQL") || version().contains("MariaDB"))
                    && holder.getConnection().getTransactionIsolation() > isolation;
        } catch (SQLException e) {
            throw new StoreUnavailableException("The transaction's connection has failed", e);
        }
    }

    boolean locksWholeDatabase() {
        try {
            return product().equals(SQLITE);
        } catch (SQLException e) {
            throw new StoreUnavailableException("The transaction's connection has failed", e);
        }
    }

    boolean isReadOnly() {
        try {
            return holder.getConnection().isReadOnly();
        } catch (SQLException e) {
            throw new StoreUnavailableException("The transaction's connection has failed", e);
        }
    }

    /** After a failed commit: a server that refused it still answers, and one whose reply was lost does not. */
    boolean isStillThere() {
        try {
            return holder.getConnection().isValid(1);
        } catch (SQLException | RuntimeException e) {
            return false;
        }
    }

    private boolean keepsCounts() throws SQLException {
        return product().equals("MySQL")
                || product().equals("MariaDB")
                || product().equals(SQLITE);
    }

    private Map<String, String> counts() throws SQLException {
        Map<String, String> counts = new HashMap<>();
        try (Statement statement = holder.getConnection().createStatement();
                ResultSet rows = statement.executeQuery(WriteCounts.QUERIES.get(product()))) {
            while (rows.next()) {
                counts.put(rows.getString(1), rows.getString(2));
            }
        }
        return counts;
    }

    private String product() throws SQLException {
        return holder.getConnection().getMetaData().getDatabaseProductName();
    }

    private String version() throws SQLException {
        return holder.getConnection().getMetaData().getDatabaseProductVersion();
    }
}
