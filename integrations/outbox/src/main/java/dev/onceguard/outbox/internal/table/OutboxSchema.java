package dev.onceguard.outbox.internal.table;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.record.StoreDialect;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.regex.Pattern;

/** Creates and checks the table. As the store's does, its comment holds the format, whoever ran the script. */
final class OutboxSchema {

    private static final Pattern LATER = Pattern.compile("Onceguard outbox format (?!1\\b)");

    private OutboxSchema() {}

    static void migrate(Connection connection, StoreDialect dialect) throws SQLException {
        dialect.migrateAlone(connection, () -> {
            if (dialect.tableComment(connection).isEmpty()) {
                for (String statement : script(dialect).split(";", 0)) {
                    Sql.of(statement.replace(OutboxDatabase.DEFAULT_TABLE, dialect.table()))
                            .update(connection);
                }
            }
            check(connection, dialect);
        });
    }

    static void check(Connection connection, StoreDialect dialect) throws SQLException {
        String comment = dialect.tableComment(connection)
                .orElseThrow(
                        () -> new SQLException("The table " + dialect.table() + " is missing. Call migrate() on the"
                                + " outbox, or apply the script in its jar's META-INF/onceguard/outbox."));
        if (LATER.matcher(comment).find()) {
            throw new SQLException("The table " + dialect.table() + " is from a later release. Upgrade Onceguard.");
        }
        try {
            Sql.of("SELECT task_instance, name, scope, record_id, parked_at FROM " + dialect.table() + " WHERE 1 = 0")
                    .queryTexts(connection);
        } catch (SQLException e) {
            throw new SQLException(
                    "The table " + dialect.table() + " cannot be read as an outbox. If it is another's, choose a name"
                            + " with table(). " + e.getMessage(),
                    e);
        }
    }

    private static String script(StoreDialect dialect) {
        String path = "/META-INF/onceguard/outbox/" + dialect.schemaFolder() + "/V1__create_outbox.sql";
        try (InputStream in = requireNonNull(OutboxSchema.class.getResourceAsStream(path), path)) {
            return new String(in.readAllBytes(), UTF_8).replaceAll("--.*", "").strip();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
