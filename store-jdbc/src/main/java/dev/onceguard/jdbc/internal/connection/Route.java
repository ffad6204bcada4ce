package dev.onceguard.jdbc.internal.connection;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.Undo;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * The way to one tenant's table that any thread can take: the source behind the one that chooses, and the schema by name.
 *
 * @param url tells the database, and may hold a password
 * @param schema null if the table's name has one already, or the connection has none
 * @param passedOver the first schema of the search path, if the table is in a later one
 */
public record Route(
        Source source,
        String url,
        @Nullable String schema,
        @Nullable String passedOver,
        Role role) implements Lender {

    /** The SQL states with which PostgreSQL, MySQL and H2 deny a user a table. */
    private static final Set<String> DENIALS = Set.of("42501", "42000", "90096");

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
        Source pool = source.innermost();
        String url = urlOf(connection);
        boolean qualified = table.contains(".");
        // The server is asked, since a driver does not notice a USE or a change of the search path.
        if (!isPostgres(connection)) {
            String schema = qualified
                    ? ""
                    : Sql.of("SELECT COALESCE(SCHEMA(), '')")
                            .query(connection, row -> row.getString(1))
                            .get(0);
            return new Route(pool, url, schema.isEmpty() ? null : schema, null, Role.NONE);
        }
        return Sql.of(
                        "SELECT (SELECT nspname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace"
                                + " WHERE pg_class.oid = to_regclass(?)), current_schema(), current_setting('role')",
                        table)
                .query(connection, row -> {
                    String first = qualified ? null : row.getString(2);
                    String found = qualified || row.getString(1) == null ? first : row.getString(1);
                    return new Route(
                            pool, url, found, Objects.equals(first, found) ? null : first, new Role(row.getString(3)));
                })
                .get(0);
    }

    /** Where the source leads a thread that has no tenant. */
    public static Route withoutTenant(Source source, String table) {
        return Helpers.start(() -> current(source, table)).join();
    }

    /** The same table by way of a wrapper, which may be what signs in to the pool. */
    public Route through(Source wrapper) {
        return new Route(wrapper, url, schema, passedOver, role);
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
        return role.assumedOn(source.isPool() ? loan : loan.checked(this::requireSameDatabase));
    }

    /** Throws unless a thread that has no tenant, as the guard's own have none, gets to the same database and can do this. */
    public <T> T onAnyThread(Callable<T> use) {
        try {
            return Helpers.start(() -> {
                        lend().checked(this::requireSameDatabase).close();
                        return use.call();
                    })
                    .join();
        } catch (CompletionException e) {
            Throwable failure = e.getCause();
            boolean denied = failure != null && failure.getCause() instanceof SQLException sql && isDenial(sql);
            throw failure instanceof StoreUnavailableException plain && !denied ? plain : cannotBePinned(failure);
        }
    }

    private static boolean isDenial(SQLException error) {
        return DENIALS.contains(String.valueOf(error.getSQLState()));
    }

    /** Throws if the table is shared only because a tenant's search path runs on into another schema. */
    public void requireOwnTable(Source wrapper, String table) {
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
            return Objects.equals(withoutTenant(wrapper, table).passedOver, passedOver);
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
