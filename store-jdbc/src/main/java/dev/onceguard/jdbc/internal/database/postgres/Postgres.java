package dev.onceguard.jdbc.internal.database.postgres;

import dev.onceguard.jdbc.internal.Deadline;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.Undo;
import dev.onceguard.jdbc.internal.database.Database;
import dev.onceguard.jdbc.internal.feed.FeedDialect;
import dev.onceguard.jdbc.internal.record.StoreDialect;
import dev.onceguard.jdbc.internal.schema.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Objects;
import java.util.Optional;

/** PostgreSQL, also behind a pooler in transaction mode. */
public final class Postgres implements Database {

    private static final int FIRST_USER_OID = 16_384;
    private static final String PROTOCOL_VIOLATION = "08P01";

    @Override
    public String oldestRelease() {
        return "PostgreSQL 14";
    }

    @Override
    public StoreDialect storeDialect(Connection connection, TableName table) {
        return new PostgresStoreDialect(table);
    }

    @Override
    public Optional<FeedDialect> feedDialect() {
        return Optional.of(new PostgresFeedDialect());
    }

    @Override
    public String version(Connection connection) throws SQLException {
        return Sql.of("SELECT version()").queryText(connection);
    }

    @Override
    public boolean holdsWork(Connection connection) throws SQLException {
        Sql locks = Sql.of("SELECT COUNT(*) FROM pg_locks WHERE pid = pg_backend_pid() AND locktype <> 'virtualxid'"
                + " AND (relation IS NULL OR relation >= " + FIRST_USER_OID + ")");
        return hasBegun(connection) && locks.queryLong(connection) > 0;
    }

    /** The driver knows without asking the server. */
    private static boolean hasBegun(Connection connection) throws SQLException {
        return Sql.isRefusedInTransaction(() -> connection.setReadOnly(connection.isReadOnly()));
    }

    @Override
    public void abandon(Connection connection) throws SQLException {
        connection.rollback();
        Sql.of("SET TRANSACTION READ ONLY").update(connection);
    }

    @Override
    public Location locate(Connection connection, String table) throws SQLException {
        boolean qualified = table.contains(".");
        return Sql.of(
                        "SELECT (SELECT nspname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace"
                                + " WHERE pg_class.oid = to_regclass(?)), current_schema(), NULLIF(current_setting('role'), 'none')",
                        table)
                .query(connection, row -> {
                    String first = qualified ? null : row.getString(2);
                    String found = qualified || row.getString(1) == null ? first : row.getString(1);
                    return new Location(found, Objects.equals(first, found) ? null : first, row.getString(3));
                })
                .get(0);
    }

    @Override
    public boolean locatingBegins(Connection connection) throws SQLException {
        return !connection.getAutoCommit() && !hasBegun(connection);
    }

    @Override
    public Undo assumeRole(Connection idle, String role) throws SQLException {
        String before = replaceRole(idle, role);
        return before.equals(role) ? () -> {} : () -> replaceRole(idle, before);
    }

    private static String replaceRole(Connection idle, String role) throws SQLException {
        try (Undo deadline = Deadline.on(idle);
                Undo keep = idle.getAutoCommit() ? () -> {} : idle::commit) {
            return Sql.of("SELECT current_setting('role'), set_config('role', ?, false)", role)
                    .queryText(idle);
        }
    }

    @Override
    public boolean isDenial(SQLException error) {
        return "42501".equals(error.getSQLState());
    }

    @Override
    public boolean isOutage(SQLException error) {
        return String.valueOf(error.getSQLState()).matches("57P0[123]");
    }

    /** PgBouncer has this one state for all of its own errors. */
    @Override
    public boolean isFull(SQLException error) {
        return PROTOCOL_VIOLATION.equals(error.getSQLState());
    }

    /** The name that the driver gave a statement is taken, is unknown, or stands for other parameters. */
    @Override
    public Optional<String> remedyFor(SQLException error) {
        String state = String.valueOf(error.getSQLState());
        return state.matches("42P05|26000")
                        || (state.equals(PROTOCOL_VIOLATION)
                                && String.valueOf(error.getMessage()).matches("(?s).*\\bS_\\d+\\b.*"))
                ? Optional.of(
                        "Behind a pooler in transaction mode, such as PgBouncer, add prepareThreshold=0 to the JDBC URL.")
                : Optional.empty();
    }
}
