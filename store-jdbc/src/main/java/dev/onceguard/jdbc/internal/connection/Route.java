package dev.onceguard.jdbc.internal.connection;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.internal.Deadline;
import dev.onceguard.jdbc.internal.Undo;
import dev.onceguard.jdbc.internal.database.Database;
import dev.onceguard.jdbc.internal.pool.BlockingCalls;
import dev.onceguard.jdbc.internal.pool.Loan;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * The way to one tenant's table that any thread can take: the source behind the one that chooses, and the schema by name.
 *
 * @param url tells the database, and may hold a password
 */
public record Route(Source source, String url, Database database, Database.Location location) implements Lender {

    /** Where the source leads the calling thread. {@code table} is a name that needs no quotes. */
    public static Route current(Source source, String table) throws SQLException {
        try (Loan loan = source.lendAsItComes();
                Undo deadline = Deadline.on(loan.connection())) {
            Connection connection = loan.connection();
            boolean begins = SupportedDatabases.named(connection).locatingBegins(connection);
            try (Undo end = begins ? connection::rollback : () -> {}) {
                return of(source, connection, table);
            }
        }
    }

    /** Where a connection leads that the calling thread has from the source. */
    public static Route of(Source source, Connection connection, String table) throws SQLException {
        Database database = SupportedDatabases.named(connection);
        return new Route(source.innermost(), urlOf(connection), database, database.locate(connection, table));
    }

    /** Where the source leads a thread that has no tenant. */
    public static Route withoutTenant(Source source, String table) {
        return BlockingCalls.start(() -> current(source, table)).join();
    }

    /** The same table by way of a wrapper, which may be what signs in to the pool. */
    public Route through(Source wrapper) {
        return new Route(wrapper, url, database, location);
    }

    @Override
    public Loan lend() throws SQLException {
        return prepared(source.lend());
    }

    @Override
    public Loan lendToOwner() throws SQLException {
        return prepared(source.lendToOwner());
    }

    private Loan prepared(Loan loan) throws SQLException {
        Loan checked = source.isPool() ? loan : loan.checked(this::requireSameDatabase);
        String role = location.role();
        return role == null
                ? checked
                : new Loan(loan.connection(), checked.and(() -> database.assumeRole(loan.connection(), role)));
    }

    /** Throws unless a thread that has no tenant, as the guard's own have none, gets to the same database and can do this. */
    public <T> T onAnyThread(Callable<T> use) {
        try {
            return BlockingCalls.start(() -> {
                        lend().checked(this::requireSameDatabase).close();
                        return use.call();
                    })
                    .join();
        } catch (CompletionException e) {
            Throwable failure = e.getCause();
            boolean denied =
                    failure != null && failure.getCause() instanceof SQLException sql && database.isDenial(sql);
            throw failure instanceof StoreUnavailableException plain && !denied ? plain : cannotBePinned(failure);
        }
    }

    /** Throws if the table is shared only because a tenant's search path runs on into another schema. */
    public void requireOwnTable(Source wrapper, String table) {
        String schema = location.schema();
        String passedOver = location.passedOver();
        if (passedOver != null && !isEveryThreads(wrapper, table)) {
            throw new StoreUnavailableException(
                    "This thread's schema " + passedOver + " has no table " + table
                            + ", and its search path leads on to"
                            + " the one in " + schema
                            + ", where tenants would get each other's answers. Apply the script in"
                            + " the jar's META-INF/onceguard to each tenant's schema. Or put the tenant in each scope, and"
                            + " share the table by its full name: table(\"" + schema + "." + table + "\").",
                    null);
        }
    }

    private boolean isEveryThreads(Source wrapper, String table) {
        try {
            return Objects.equals(withoutTenant(wrapper, table).location.passedOver(), location.passedOver());
        } catch (CompletionException needsATenant) {
            return false;
        }
    }

    private void requireSameDatabase(Connection connection) throws SQLException {
        if (!urlOf(connection).equals(url)) {
            throw cannotBePinned(null);
        }
    }

    private static StoreUnavailableException cannotBePinned(@Nullable Throwable cause) {
        return new StoreUnavailableException(
                "The source leads this thread to a table that other threads do not get to, so leases could not be"
                        + " renewed." + (cause == null ? "" : " They get: " + cause.getMessage() + ".")
                        + " Let its unwrap() and isWrapperFor() reach the current tenant's pool, as those of Spring's"
                        + " AbstractRoutingDataSource do. Or build a store on each pool, and pick it with guard.using(store).",
                cause);
    }

    private static String urlOf(Connection connection) throws SQLException {
        return String.valueOf(connection.getMetaData().getURL());
    }

    @Override
    public String toString() {
        return "Route[" + location.schema() + "]";
    }
}
