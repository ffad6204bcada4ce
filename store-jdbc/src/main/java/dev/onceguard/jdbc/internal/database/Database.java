package dev.onceguard.jdbc.internal.database;

import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.Undo;
import dev.onceguard.jdbc.internal.feed.FeedDialect;
import dev.onceguard.jdbc.internal.record.StoreDialect;
import dev.onceguard.jdbc.internal.schema.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * All that is particular to one database. To add one, implement this in a package of its own, put its script under
 * META-INF/onceguard, and name it in {@code SupportedDatabases}.
 */
public interface Database {

    /**
     * Where a connection finds a table.
     *
     * @param schema null if the table's name has one already, or the connection has none
     * @param passedOver the first schema of the search path, if the table is in a later one
     * @param role what a wrapper has chosen for the session, and the pool behind it knows nothing of
     */
    record Location(
            @Nullable String schema,
            @Nullable String passedOver,
            @Nullable String role) {}

    /** The product's name, a space, and the oldest version that is supported, as in "PostgreSQL 14". */
    String oldestRelease();

    default String name() {
        return oldestRelease().substring(0, oldestRelease().lastIndexOf(' '));
    }

    /** Whether drivers give this product name for it. */
    default boolean isNamed(String productName) {
        return name().equals(productName);
    }

    /** A driver knows only the greeting, in which a proxy or a lookalike gives any version. So a server is asked. */
    default String version(Connection connection) throws SQLException {
        return connection.getMetaData().getDatabaseProductVersion();
    }

    /** The part of a {@link #version} whose first number counts, or "" if another database of this name gave it. */
    default String ownVersion(String version) {
        return version;
    }

    StoreDialect storeDialect(Connection connection, TableName table) throws SQLException;

    /** Empty if only the store supports this database. */
    default Optional<FeedDialect> feedDialect() {
        return Optional.empty();
    }

    /**
     * Whether the transaction on a connection with auto-commit off has touched a table. JDBC cannot tell that from a pool
     * that has auto-commit off, or from a wrapper that has only set the tenant's schema.
     */
    boolean holdsWork(Connection connection) throws SQLException;

    /**
     * Undoes the writes of somebody else's transaction and, if the database can, refuses more until its owner ends it.
     * Closing the connection would also fail the owner's rollback, whose error would then hide the cause.
     */
    default void abandon(Connection connection) throws SQLException {
        connection.rollback();
    }

    /**
     * Asks the server, since a driver does not notice a USE or a change of the search path. The table's name needs no
     * quotes. The default is for a database that has SCHEMA(), and no search path.
     */
    default Location locate(Connection connection, String table) throws SQLException {
        String schema = table.contains(".")
                ? ""
                : Sql.of("SELECT COALESCE(SCHEMA(), '')").queryText(connection);
        return new Location(schema.isEmpty() ? null : schema, null, null);
    }

    /** Whether {@link #locate} would begin a transaction, which some pools leave open for the next borrower. */
    default boolean locatingBegins(Connection connection) throws SQLException {
        return false;
    }

    /** Takes on a {@link Location#role} until undone. */
    default Undo assumeRole(Connection idle, String role) throws SQLException {
        return () -> {};
    }

    default boolean isInMemory(String url) {
        return false;
    }

    /** Whether the user may not use the table. */
    default boolean isDenial(SQLException error) {
        return false;
    }

    /** Whether the server is starting, stopping or read-only. This and the next two get the errors of any database. */
    default boolean isOutage(SQLException error) {
        return false;
    }

    /** Whether an error of the class 08 comes from a server or a pooler that is up, but has no room. */
    default boolean isFull(SQLException error) {
        return false;
    }

    /** A sentence for the user, if the cause lies in how the database is reached. */
    default Optional<String> remedyFor(SQLException error) {
        return Optional.empty();
    }
}
