package dev.onceguard.jdbc.internal.connection;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.Undo;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * The way to one tenant's table that any thread can take: the source behind the one that chooses, and the schema by name.
 *
 * @param url tells the database, and may hold a password
 * @param schema null if the table's name has one already, or the connection has none
 */
public record Route(Source source, String url, @Nullable String schema) implements Lender {

    /** Where the source leads the calling thread. {@code table} is a name that needs no quotes. */
    public static Route current(Source source, String table) throws SQLException {
        try (Loan loan = source.lendAsItComes();
                Undo deadline = Deadline.on(loan.connection())) {
            Connection connection = loan.connection();
            // The question would begin a transaction, which some pools leave open for the next borrower.
            boolean begins = isPostgres(connection)
                    && !connection.getAutoCommit()
                    && !OpenTransaction.hasBegunOnPostgres(connection);
            try (Undo end = begins ? connection::rollback : () -> {}) {
                return of(source, connection, table);
            }
        }
    }

    /** Where a connection leads that the calling thread has from the source. */
    public static Route of(Source source, Connection connection, String table) throws SQLException {
        return new Route(
                source.innermost(), urlOf(connection), table.contains(".") ? null : schemaOf(connection, table));
    }

    /** Where the source leads a thread that has no tenant. */
    public static Route withoutTenant(Source source, String table) {
        return onNewThread(() -> current(source, table));
    }

    /** The server is asked, since a driver does not notice a USE or a change of the search path. */
    private static @Nullable String schemaOf(Connection connection, String table) throws SQLException {
        Sql select = isPostgres(connection)
                ? Sql.of(
                        "SELECT COALESCE((SELECT nspname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace"
                                + " WHERE pg_class.oid = to_regclass(?)), current_schema(), '')",
                        table)
                : Sql.of("SELECT COALESCE(SCHEMA(), '')");
        String schema = select.query(connection, row -> row.getString(1)).get(0);
        return schema.isEmpty() ? null : schema;
    }

    @Override
    public Loan lend() throws SQLException {
        return source.isPool() ? source.lend() : source.lend().checked(this::requireSameDatabase);
    }

    @Override
    public Loan lendToOwner() throws SQLException {
        return source.isPool() ? source.lendToOwner() : source.lendToOwner().checked(this::requireSameDatabase);
    }

    /** Throws unless a thread that has no tenant, as the guard's own have none, gets to the same database. */
    public void requireOpenToEveryThread() throws SQLException {
        if (source.isPool()) {
            source.lend().checked(this::requireSameDatabase).close();
            return;
        }
        try {
            onNewThread(() -> {
                lend().close();
                return true;
            });
        } catch (CompletionException e) {
            throw e.getCause() instanceof StoreUnavailableException refusal ? refusal : cannotBePinned(e.getCause());
        }
    }

    private void requireSameDatabase(Connection connection) throws SQLException {
        if (!urlOf(connection).equals(url)) {
            throw cannotBePinned(null);
        }
    }

    private static StoreUnavailableException cannotBePinned(@Nullable Throwable cause) {
        return new StoreUnavailableException(
                "The source leads this thread to a database that other threads do not get to, so leases could not be"
                        + " renewed. Let its unwrap() and isWrapperFor() reach the current tenant's pool, as those of Spring's"
                        + " AbstractRoutingDataSource do. Or build a store on each pool, and pick it with guard.using(store).",
                cause);
    }

    private static <T> T onNewThread(Callable<T> task) {
        CompletableFuture<T> result = new CompletableFuture<>();
        Runnable run = () -> {
            try {
                result.complete(task.call());
            } catch (Throwable e) {
                result.completeExceptionally(e);
            }
        };
        // It inherits no thread-local value, and the source's own timeout ends it.
        Thread thread = new Thread(null, run, "onceguard-route", 0, false);
        thread.setDaemon(true);
        thread.start();
        return result.join();
    }

    private static boolean isPostgres(Connection connection) throws SQLException {
        return connection.getMetaData().getDatabaseProductName().equals("PostgreSQL");
    }

    private static String urlOf(Connection connection) throws SQLException {
        return String.valueOf(connection.getMetaData().getURL());
    }

    @Override
    public String toString() {
        return "Route[" + schema + "]";
    }
}
