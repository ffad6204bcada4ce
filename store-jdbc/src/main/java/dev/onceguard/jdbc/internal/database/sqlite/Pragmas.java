package dev.onceguard.jdbc.internal.database.sqlite;

import static java.util.Objects.requireNonNullElse;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.Undo;
import dev.onceguard.jdbc.internal.schema.TableName;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;

/** A connection's settings: those that the store changes for a while, and those that it refuses. */
final class Pragmas {

    private Pragmas() {}

    static String schemaOf(TableName table) {
        return requireNonNullElse(table.schema(), "main");
    }

    static Path fileOf(Connection connection, TableName table) throws SQLException {
        String schema = schemaOf(table);
        String file = Sql.of("PRAGMA database_list")
                .query(connection, row -> Map.entry(row.getString("name"), row.getString("file")))
                .stream()
                .filter(database -> database.getKey().equalsIgnoreCase(schema))
                .findFirst()
                .orElseThrow(() -> refusal("The connection has no database " + schema
                        + ". Attach it to every connection, or name the table without it."))
                .getValue();
        if (file.isEmpty()) {
            throw refusal("This SQLite database has no file, so its keys would be lost with a connection. Name one, as"
                    + " in jdbc:sqlite:app.db. For records in memory, use CaffeineIdempotencyStore or H2.");
        }
        return Path.of(file);
    }

    static void requireSafe(Connection connection, String schema) throws SQLException {
        if (Sql.of("PRAGMA \"" + schema + "\".synchronous").queryLong(connection) == 0) {
            throw refusal("With synchronous=OFF, a power cut can corrupt SQLite's file and lose keys. Remove that"
                    + " setting. For speed, use journal_mode=WAL.");
        }
        String journal = Sql.of("PRAGMA \"" + schema + "\".journal_mode").queryText(connection);
        if (journal.equals("off") || journal.equals("memory")) {
            throw refusal("With journal_mode=" + journal + ", a crash can corrupt SQLite's file and lose keys. Remove"
                    + " that setting, or use journal_mode=WAL.");
        }
        if (Sql.of("PRAGMA read_uncommitted").queryLong(connection) != 0) {
            throw refusal("With read_uncommitted, SQLite could replay a result that is then rolled back. Remove that"
                    + " setting, or the pool's isolation level.");
        }
    }

    static Undo set(Connection connection, String pragma, long value) throws SQLException {
        long usual = Sql.of("PRAGMA " + pragma).queryLong(connection);
        execute(connection, "PRAGMA " + pragma + " = " + value);
        return () -> execute(connection, "PRAGMA " + pragma + " = " + usual);
    }

    /** Whether or not it gives rows, as some pragmas do. */
    static void execute(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    private static StoreUnavailableException refusal(String message) {
        return new StoreUnavailableException(message, null);
    }
}
