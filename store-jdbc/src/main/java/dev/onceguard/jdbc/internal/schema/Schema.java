package dev.onceguard.jdbc.internal.schema;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.internal.Fault;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.record.Row;
import dev.onceguard.jdbc.internal.record.StoreDialect;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Brings the table to the current format. The scripts write their version into the table's comment, so it needs no
 * second table, and is there as well when a migration tool has run them.
 */
public record Schema(Connection connection, StoreDialect dialect) {

    private static final List<String> SCRIPTS = List.of("V1__create_records.sql");
    private static final Pattern VERSION = Pattern.compile("Onceguard format (\\d{1,9})");

    /** Returns the version that the table now has. */
    public int migrate() throws SQLException {
        dialect.migrateAlone(connection, () -> {
            for (String script : SCRIPTS.subList(version(), SCRIPTS.size())) {
                for (String statement : load(script).split(";", 0)) {
                    Sql.of(statement.replace(TableName.DEFAULT, dialect.table()))
                            .update(connection);
                }
            }
            checkColumns();
        });
        return SCRIPTS.size();
    }

    public boolean isCurrent() throws SQLException {
        return version() == SCRIPTS.size();
    }

    /** Returns 0 if there is no table, and refuses one from a later release. */
    public int version() throws SQLException {
        Optional<String> comment = dialect.tableComment(connection);
        if (comment.isEmpty()) {
            return 0;
        }
        Matcher stated = VERSION.matcher(comment.get());
        // Tools that copy a schema may drop comments. Such a table is judged by its columns.
        int version = stated.find() ? Integer.parseInt(stated.group(1)) : 1;
        if (version > SCRIPTS.size()) {
            throw new StoreUnavailableException(
                    "The table " + dialect.table() + " has format " + version + ", and this release knows only up to "
                            + SCRIPTS.size() + ". Upgrade Onceguard.",
                    null);
        }
        return version;
    }

    private void checkColumns() throws SQLException {
        try {
            Sql.of(Row.select(dialect, "result") + dialect.table() + " WHERE 1 = 0")
                    .query(connection, Row::read);
        } catch (SQLException e) {
            dialect.throwUnless(e, Fault.OTHER);
            throw new StoreUnavailableException(
                    "The table " + dialect.table() + " exists but cannot be read as Onceguard's, and was left as it is."
                            + " If it is another's, choose a name with table(). " + e.getMessage(),
                    e);
        }
    }

    private String load(String script) {
        String path = "/META-INF/onceguard/" + dialect.schemaFolder() + "/" + script;
        try (InputStream in = requireNonNull(Schema.class.getResourceAsStream(path), path)) {
            return new String(in.readAllBytes(), UTF_8).replaceAll("--.*", "").strip();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
